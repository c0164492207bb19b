//! The settings that change how every policy is applied.

use super::SystemNamespaces;

/// How policies are applied in general.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Whether the `arm64` policy is on.
    pub builtin: bool,
    pub system_namespaces: SystemNamespaces,
}

impl Default for Settings {
    fn default() -> Self {
        Self { builtin: true, system_namespaces: SystemNamespaces::default() }
    }
}

/// What a command's flags say of the settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettingsFlags {
    pub no_builtin: bool,
    pub system_namespaces: Option<Vec<String>>,
    pub extra_system_namespaces: Vec<String>,
}

impl SettingsFlags {
    /// These settings, as the flags change them.
    pub fn over(&self, settings: &Settings) -> Settings {
        let mut system = settings.system_namespaces.clone();
        if let Some(listed) = &self.system_namespaces {
            system = system.with_listed(listed);
        }
        Settings {
            builtin: settings.builtin && !self.no_builtin,
            system_namespaces: system.with_extra(&self.extra_system_namespaces),
        }
    }
}

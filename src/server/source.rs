//! Where policies, namespaces and nodes come from: files, or a cluster.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arc_swap::ArcSwapOption;
use prometheus_client::metrics::gauge::Gauge;

use crate::cluster::Watched;
use crate::files::{self, reload};
use crate::policy::{PolicySet, Settings};
use crate::state::State;

/// Where the server gets what it decides on.
pub enum PolicySource {
    /// Files and folders. The gauge is 1 while they have changed and cannot be loaded.
    Files { current: Arc<ArcSwapOption<DecisionInputs>>, reload_failing: Gauge },
    /// A cluster's API server.
    Cluster(Arc<Watched>),
}

/// All that one review is decided on. It does not change while it is held.
#[derive(Clone)]
pub struct DecisionInputs {
    pub set: Arc<PolicySet>,
    pub state: Arc<State>,
}

impl PolicySource {
    /// Loads these files and folders now, and again whenever they change.
    pub fn files(paths: Vec<PathBuf>, settings: Settings) -> Result<Self> {
        let current = Arc::new(ArcSwapOption::empty());
        let (slot, watched) = (current.clone(), paths.clone());
        let mut filled = reload::FilledFiles::default();
        let reload_failing = reload::follow(
            "policies",
            // Whatever hides the files also fails the load, which then says why.
            move || files::find(&watched).unwrap_or_else(|_| watched.clone()),
            move || {
                let loaded = files::load_policies(&paths, &settings)?;
                filled.check(files::find(&paths)?)?;
                Ok(DecisionInputs { set: loaded.set.into(), state: loaded.state.into() })
            },
            move |view: DecisionInputs| {
                let policies = view.set.policies().len();
                slot.store(Some(Arc::new(view)));
                tracing::info!(policies, "loaded the policies");
            },
        )?;
        Ok(Self::Files { current, reload_failing })
    }

    /// `None` until every watch has listed.
    pub(super) fn view(&self) -> Option<DecisionInputs> {
        match self {
            Self::Files { current, .. } => current.load().as_deref().cloned(),
            Self::Cluster(watched) => {
                Some(DecisionInputs { set: watched.policies()?, state: watched.state() })
            }
        }
    }

    pub(super) fn cluster(&self) -> Option<&Watched> {
        match self {
            Self::Files { .. } => None,
            Self::Cluster(watched) => Some(watched),
        }
    }
}

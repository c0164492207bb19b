//! The flags of `usher serve --cluster`, and what they start.

use std::sync::Arc;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::options::KubeconfigChoice;
use crate::cluster::{ConfigurationWatch, Watched, rotate_certificate};
use crate::policy::SettingsFlags;
use crate::tls::Resolver;

/// Certificates are dated in whole seconds, and a renewal needs a few.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(30);
const LONGEST_LIFETIME: Duration = Duration::from_hours(3650 * 24);

/// The flags of `usher serve` that concern a cluster.
#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct ClusterOptions {
    /// Run against a cluster: watch its policies, namespaces and nodes, and write each policy's status.
    /// Without --tls-cert, also manage the webhooks' certificate and caBundle
    #[arg(long, env = "USHER_CLUSTER", value_parser = clap::builder::BoolishValueParser::new())]
    pub cluster: bool,

    /// With --cluster, take the chart's settings from the webhook configuration `usher`, and keep the
    /// configurations' entries in step with the policies. The chart gives this flag
    #[arg(long, env = "USHER_REGISTER", value_parser = clap::builder::BoolishValueParser::new())]
    register: bool,

    #[command(flatten)]
    connection: KubeconfigChoice,

    /// With --cluster, the namespace of usher's Service and Secret
    #[arg(short, long, env = "USHER_NAMESPACE", default_value = "usher-system")]
    namespace: String,

    /// With --cluster, how long a certificate and its CA last. Both are renewed when a third of that time is left
    #[arg(long, env = "USHER_CERTIFICATE_LIFETIME", value_name = "TIME", default_value = "365d")]
    #[arg(value_parser = parse_lifetime)]
    certificate_lifetime: Duration,
}

impl ClusterOptions {
    /// Starts following the cluster and, if `keeps_certificate`, filling the resolver.
    pub async fn start(
        &self,
        flags: SettingsFlags,
        resolver: Resolver,
        keeps_certificate: bool,
    ) -> anyhow::Result<Arc<Watched>> {
        let client = self.connection.connect().await?.client;
        // The watches get a thread of their own, so that no review waits while a large object is
        // read. It lasts as long as the process.
        let mut watches = tokio::runtime::Builder::new_multi_thread();
        let watches = watches.worker_threads(1).thread_name("watches").enable_all().build()?;
        let _on_watches_thread = Box::leak(Box::new(watches)).enter();
        let configurations = ConfigurationWatch::start(&client, self.register, keeps_certificate);
        if keeps_certificate {
            let lifetime = self.certificate_lifetime;
            rotate_certificate(
                &client,
                &self.namespace,
                lifetime,
                resolver.clone(),
                &configurations,
            );
        }
        Ok(Watched::start(&client, flags, &configurations, self.register.then_some(resolver))?)
    }
}

fn parse_lifetime(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<Span>();
    let time = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    time.and_then(Duration::try_from)
        .ok()
        .filter(|time| (SHORTEST_LIFETIME..=LONGEST_LIFETIME).contains(time))
        .ok_or("give a time from 30s to 3650d, such as 12h or 90d")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifetime_has_a_unit_and_bounds() {
        assert_eq!(parse_lifetime("90d"), Ok(Duration::from_hours(90 * 24)));
        assert_eq!(parse_lifetime("1m30s"), Ok(Duration::from_secs(90)));
        for wrong in ["90", "5s", "-1h", "4000d", ""] {
            assert!(parse_lifetime(wrong).is_err(), "{wrong}");
        }
    }
}

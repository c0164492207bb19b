//! The `/metrics` page. `docs/metrics.md` describes each metric, and a test holds the two together.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::{counter::ConstCounter, gauge::ConstGauge};
use prometheus_client::registry::Registry;

use super::{App, PolicySource};
use crate::policy::{PolicySet, Scope};

pub(super) fn page(app: &'static App) -> Result<String, fmt::Error> {
    let (mut registry, mut page) = (Registry::default(), String::new());
    registry.register_collector(Box::new(Scrape(app)));
    text::encode(&mut page, &registry).map(|()| page)
}

struct Scrape(&'static App);

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Scrape")
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut page = Page { app: self.0, encoder };
        page.requests()?;
        if let Some(view) = self.0.source.view() {
            page.policies(&view.set)?;
        }
        page.inputs()?;
        page.process()
    }
}

struct Page<'e> {
    app: &'static App,
    encoder: DescriptorEncoder<'e>,
}

impl Page<'_> {
    fn requests(&mut self) -> fmt::Result {
        let metrics = &self.app.metrics;
        self.single("usher_reviews", "Reviews answered.", &metrics.reviews)?;
        let help = "Time from the arrival of a review's headers to its answer.";
        self.single("usher_review_duration_seconds", help, &metrics.durations)?;
        let help = "Requests that got no decision.";
        self.single("usher_rejected_requests", help, &metrics.rejections)?;
        let help = "Reviews sent to the queue for large or costly ones.";
        self.single("usher_costly_reviews", help, &metrics.costly_reviews)?;
        let help = "TLS handshakes that failed or timed out.";
        self.single("usher_tls_handshake_failures", help, &metrics.failed_handshakes)?;
        self.single("usher_connections", "Open admission connections.", &metrics.open_connections)?;
        let buffered = ConstGauge::new(self.app.budget.used());
        self.single("usher_buffered_bytes", "Memory held by large bodies.", &buffered)
    }

    fn policies(&mut self, set: &PolicySet) -> fmt::Result {
        let in_force = Scope::ALL.map(|scope| {
            let count = set.policies().iter().filter(|policy| policy.id.scope() == scope).count();
            ([("kind", scope.kind())], ConstGauge::new(count))
        });
        self.family("usher_policies", "Policies in force.", in_force)?;
        let effects = self.app.metrics.effects(set);
        let effects = effects.iter().map(|(policy, effect, count)| {
            ([("policy", policy.as_str()), ("effect", effect.as_str())], ConstCounter::new(*count))
        });
        self.family("usher_policy_effects", "What each policy did to requests.", effects)
    }

    fn inputs(&mut self) -> fmt::Result {
        let App { source, identity, metrics, .. } = self.app;
        let mut reloads = vec![("certificate", identity.reload_failing.as_ref())];
        match source {
            PolicySource::Files { reload_failing, .. } => {
                reloads.push(("policies", Some(reload_failing)))
            }
            PolicySource::Cluster(watched) => {
                let watches = || watched.health().map(|it| ([("resource", it.resource)], it.age));
                let listed =
                    watches().map(|(id, age)| (id, ConstGauge::new(i64::from(age.is_some()))));
                self.family("usher_watch_ready", "1 once the watch has listed.", listed)?;
                let ages = watches()
                    .filter_map(|(id, age)| Some((id, ConstGauge::new(age?.as_secs_f64()))));
                let help = "Time since the watch heard from the API server.";
                self.family("usher_watch_age_seconds", help, ages)?;
                let help = "Reviews that waited for an object to be fetched.";
                self.single("usher_lookups", help, &metrics.look_ups)?;
                let invalid = ConstGauge::new(watched.invalid_policies());
                let help = "Stored policies that are not accepted.";
                self.single("usher_invalid_policies", help, &invalid)?;
            }
        }
        let reloads = reloads
            .into_iter()
            .filter_map(|(files, gauge)| Some(([("files", files)], gauge?.clone())));
        self.family("usher_reload_failing", "1 while changed files cannot be loaded.", reloads)?;
        identity.resolver.current().map_or(Ok(()), |pair| {
            let expiry = ConstGauge::new(pair.certificate().not_after.as_second());
            let help = "When the certificate being served expires.";
            self.single("usher_certificate_expiry_timestamp_seconds", help, &expiry)
        })
    }

    fn process(&mut self) -> fmt::Result {
        let ready = ConstGauge::new(i64::from(self.app.not_ready_reasons().is_empty()));
        self.single("usher_ready", "1 while /readyz answers 200.", &ready)?;
        let dropped = ConstCounter::new(self.app.dropped_log_lines.dropped_lines() as u64);
        let help = "Log lines dropped because standard error was not being read.";
        self.single("usher_log_lines_dropped", help, &dropped)?;
        let version = ([("version", env!("CARGO_PKG_VERSION"))], ConstGauge::new(1));
        self.family("usher_build_info", "Always 1.", [version])?;
        resident_bytes().map(ConstGauge::new).map_or(Ok(()), |bytes| {
            self.single("process_resident_memory_bytes", "Resident memory.", &bytes)
        })
    }

    fn single(&mut self, name: &str, help: &str, metric: &impl EncodeMetric) -> fmt::Result {
        metric.encode(self.encoder.encode_descriptor(name, help, None, metric.metric_type())?)
    }

    fn family<'l, const LABELS: usize>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = ([(&'l str, &'l str); LABELS], impl EncodeMetric)>,
    ) -> fmt::Result {
        let mut series = series.into_iter().peekable();
        let Some((_, first)) = series.peek() else { return Ok(()) };
        let mut family = self.encoder.encode_descriptor(name, help, None, first.metric_type())?;
        series.try_for_each(|(labels, metric)| metric.encode(family.encode_family(&labels)?))
    }
}

/// The resident memory of this process, which is known only on Linux.
fn resident_bytes() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    kibibytes.trim().parse().ok().map(|kibibytes: i64| kibibytes << 10)
}

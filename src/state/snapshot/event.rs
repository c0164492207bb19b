//! What schedulers and node autoscalers have said of a pod, and controllers of creating one.

use super::lenient::lenient;
use crate::placement::Text;

/// Parts of the names under which they report.
const SOURCES: [&str; 3] = ["scheduler", "autoscaler", "karpenter"];

/// The reason of the event with which a controller reports that it could not create a pod.
pub const FAILED_CREATE: &str = "FailedCreate";

/// An event about the scheduling of one pod, or about a controller's attempt to create one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub namespace: Text,
    /// The name and the kind of the object that it is about.
    pub name: Text,
    pub kind: Text,
    /// When it was last seen, in RFC 3339.
    pub time: Text,
    pub source: Text,
    pub reason: Text,
    pub message: String,
}

impl Event {
    /// That object's namespace and name.
    pub fn key(&self) -> (&str, &str) {
        (&self.namespace, &self.name)
    }

    /// `None` for an event about anything else, or from anyone else.
    pub(super) fn new(object: EventObject) -> Option<Self> {
        let EventObject { involved_object: about, source, series, .. } = object;
        let source =
            object.reporting_component.filter(|name| !name.is_empty()).or(source.component);
        let (source, reason) = (source.unwrap_or_default(), object.reason);
        let relevant = match about.kind.as_str() {
            "Pod" => reason == "FailedScheduling" || SOURCES.iter().any(|s| source.contains(s)),
            _ => reason == FAILED_CREATE || reason == "SuccessfulCreate",
        };
        let times = [series.last_observed_time, object.last_timestamp, object.event_time];
        relevant.then(|| Self {
            namespace: about.namespace,
            name: about.name,
            kind: about.kind,
            time: times.into_iter().flatten().max().unwrap_or_default(),
            source,
            reason,
            message: object.message,
        })
    }
}

lenient! {
    /// The aliases are the names in `events.k8s.io`.
    pub(super) struct EventObject {
        #[serde(alias = "regarding")]
        involved_object: Reference,
        reason: Text,
        #[serde(alias = "note")]
        message: String,
        #[serde(alias = "deprecatedSource")]
        source: EventSource,
        #[serde(alias = "reportingController")]
        reporting_component: Option<Text>,
        series: Series,
        #[serde(alias = "deprecatedLastTimestamp")]
        last_timestamp: Option<Text>,
        event_time: Option<Text>,
    }

    struct Reference {
        kind: Text,
        namespace: Text,
        name: Text,
    }

    struct EventSource {
        component: Option<Text>,
    }

    struct Series {
        last_observed_time: Option<Text>,
    }
}

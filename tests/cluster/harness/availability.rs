//! Disruption budgets, and a record of which pods were Ready while something ran.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Api, eventually, items, path_of, pod, text};

/// The app of each pod that is Ready, by the pod's UID.
#[derive(Clone, Default)]
pub struct ReadyPods(pub BTreeMap<String, String>);

impl ReadyPods {
    fn update(&mut self, pod: &Value, is_deleted: bool) {
        let (metadata, conditions) = (&pod["metadata"], &pod["status"]["conditions"]);
        let is_ready = items(conditions).any(|c| c["type"] == "Ready" && c["status"] == "True");
        let uid = text(&metadata["uid"]).to_owned();
        if is_ready && !is_deleted && metadata["deletionTimestamp"].is_null() {
            self.0.insert(uid, text(&metadata["labels"]["app"]).to_owned());
        } else {
            self.0.remove(&uid);
        }
    }

    pub fn count(&self, apps: &[&str]) -> usize {
        self.0.values().filter(|app| apps.contains(&app.as_str())).count()
    }
}

/// The Ready pods of a namespace at the start, and after each change that the API server saw.
pub struct History(pub Vec<ReadyPods>);

impl History {
    /// The fewest pods of these apps that were Ready at any moment.
    pub fn fewest(&self, apps: &[&str]) -> usize {
        self.0.iter().map(|ready| ready.count(apps)).min().unwrap()
    }

    /// The app of each pod that was Ready at the start and is not at the end, sorted.
    pub fn stopped(&self) -> Vec<&str> {
        let (first, last) = (&self.0[0].0, &self.0.last().unwrap().0);
        let stopped = first.iter().filter(|(uid, _)| !last.contains_key(*uid));
        let mut apps = Vec::from_iter(stopped.map(|(_, app)| app.as_str()));
        apps.sort_unstable();
        apps
    }
}

impl Api {
    /// Creates a budget for the pods of these apps, named after the first, and waits until it has
    /// counted `healthy` of them.
    pub fn budget(&self, namespace: &str, apps: &[&str], min_available: usize, healthy: usize) {
        let selector =
            json!({"matchExpressions": [{"key": "app", "operator": "In", "values": apps}]});
        let budget = self.create(&json!({
            "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
            "metadata": {"name": apps[0], "namespace": namespace},
            "spec": {"minAvailable": min_available, "selector": selector},
        }));
        eventually("the budget has a status", || {
            self.get(&path_of(&budget))["status"]["currentHealthy"] == healthy
        });
    }

    /// Waits until exactly `count` pods labelled `app=APP` are Ready.
    #[track_caller]
    pub fn wait_until_ready(&self, namespace: &str, app: &str, count: usize) {
        eventually(&format!("{namespace}/{app} has {count} Ready pods"), || {
            let mut ready = ReadyPods::default();
            self.pods(namespace, app).iter().for_each(|pod| ready.update(pod, false));
            ready.0.len() == count
        });
    }

    /// Runs `act` while the pods of a namespace are watched.
    pub fn history(&self, namespace: &str, act: impl FnOnce()) -> History {
        let pods = format!("/api/v1/namespaces/{namespace}/pods");
        let (list, mut ready) = (self.get(&pods), ReadyPods::default());
        items(&list["items"]).for_each(|pod| ready.update(pod, false));
        let since = text(&list["metadata"]["resourceVersion"]);
        let events = self.watch(&format!("{pods}?watch=true&resourceVersion={since}"));
        let last = format!("last-{since}");
        let marker = pod(namespace, &last, json!({"schedulingGates": [{"name": "never"}]}));
        // It reads meanwhile, because the API server ends a watch that falls behind.
        let watcher = std::thread::spawn(move || {
            let mut history = vec![ready.clone()];
            for event in events {
                if event["object"]["metadata"]["name"] == last {
                    return History(history);
                }
                ready.update(&event["object"], event["type"] == "DELETED");
                history.push(ready.clone());
            }
            panic!("the watch ended early");
        });
        act();
        self.delete(&path_of(&self.create(&marker)));
        watcher.join().unwrap()
    }
}

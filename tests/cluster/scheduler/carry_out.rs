//! Does what a remedy of `usher explain` says, going by its words as a user would.

use serde::Deserialize;
use serde_json::{Value, from_value, json};
use usher::placement::{LabelSelector, Labels, PodSpec, Quantity, REQUIRED, Requirement};

use super::world::{self, GPU, HOST, NAMESPACES, ZONE, ZONES};
use crate::harness::{Api, items, merged, node, path_of, pod, text};

/// One remedy in the making.
pub struct Attempt<'a> {
    pub api: &'a Api,
    /// The manifest that is being changed.
    pub pod: Value,
    /// The pod as the API server had stored it.
    pub stored: &'a Value,
    /// The node that the remedy is for, if it is for one.
    pub node: &'a str,
}

/// The parts of `sentence` that stand for each `*` of `pattern`, if it starts like that.
fn parts<'s>(sentence: &'s str, pattern: &str) -> Option<Vec<&'s str>> {
    let mut literals = pattern.split('*');
    let mut rest = sentence.strip_prefix(literals.next()?)?;
    let part = |literal: &str| {
        let part;
        (part, rest) = if literal.is_empty() { (rest, "") } else { rest.split_once(literal)? };
        Some(part)
    };
    literals.map(part).collect()
}

fn each(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().into_iter().flatten()
}

fn containers(spec: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = spec.as_object_mut().unwrap().iter_mut();
    fields.filter(|(name, _)| name.ends_with("ontainers")).flat_map(|(_, list)| each(list))
}

fn millis(amount: &str) -> i64 {
    amount.parse::<Quantity>().unwrap().millis()
}

/// Whether an affinity term of a pod in `own` selects a pod with these labels in `namespace`.
fn selects(term: &Value, own: &str, namespace: &str, labels: &Value) -> bool {
    let matches = |selector: &Value, labels: Value| {
        let labels: Labels = from_value(labels).unwrap();
        !selector.is_null() && LabelSelector::deserialize(selector).unwrap().matches(&labels)
    };
    let team = json!({"team": if namespace == "lab" { "" } else { "red" }});
    let is_covered = match (&term["namespaces"], &term["namespaceSelector"]) {
        (Value::Null, Value::Null) => namespace == own,
        (names, selector) => items(names).any(|name| name == namespace) || matches(selector, team),
    };
    is_covered && matches(&term["labelSelector"], labels.clone())
}

/// Every way to give each key one of its values, or none.
fn label_sets(choices: &[(&str, &[&str])]) -> Vec<Value> {
    choices.iter().fold(vec![json!({})], |sets, (key, values)| {
        let values = values.iter().map(Some).chain([None]);
        let with = |set: &Value, value| merged(set.clone(), json!({*key: value}));
        values.flat_map(|value| sets.iter().map(move |set| with(set, value))).collect()
    })
}

type Action = fn(&mut Attempt, &[&str]);

/// The changes to the pod, by their words.
pub const POD_CHANGES: [(&str, Action); 13] = [
    ("remove the scheduling gate *", |it, _| it.pod["spec"]["schedulingGates"] = Value::Null),
    ("add a toleration for *:*", |it, parts| {
        let (key, value) = parts[0].split_once('=').unwrap_or((parts[0], ""));
        let added = json!({"key": key, "value": value, "effect": parts[1]});
        let all = &mut it.pod["spec"]["tolerations"];
        *all = items(all).cloned().chain([added]).collect();
    }),
    ("change nodeSelector * from * to *", |it, parts| {
        it.pod["spec"]["nodeSelector"][parts[0]] = parts[2].into()
    }),
    ("remove nodeSelector *=", |it, parts| {
        json_patch::merge(&mut it.pod["spec"]["nodeSelector"], &json!({parts[0]: null}))
    }),
    ("remove the required node affinity", |it, _| {
        it.pod["spec"]["affinity"]["nodeAffinity"] = Value::Null
    }),
    ("remove * from the required node affinity", |it, parts| {
        let named = format!(", {}, ", parts[0].replace(" and ", ", "));
        let is_named = |one: &Value| {
            named.contains(&format!(", {}, ", Requirement::deserialize(one).unwrap()))
        };
        for term in
            each(&mut it.pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"])
        {
            let lists = term.as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut);
            lists.for_each(|list| list.retain(|one| !is_named(one)));
        }
    }),
    ("use a host port other than *", |it, parts| {
        let old: u64 = parts[0].parse().unwrap();
        let ports = containers(&mut it.pod["spec"]).flat_map(|one| each(&mut one["ports"]));
        let numbers = ports.flat_map(|port| port.as_object_mut().unwrap().values_mut());
        numbers.filter(|number| **number == old).for_each(|number| *number = (old + 8000).into());
    }),
    ("lower the * request from * to *", |it, parts| it.request(parts[0], millis(parts[2]))),
    ("remove the * request", |it, parts| it.request(parts[0], 0)),
    ("set whenUnsatisfiable: ScheduleAnyway*on the topology spread over *", |it, parts| {
        let constraint = it.spread(parts[1]);
        constraint["whenUnsatisfiable"] = "ScheduleAnyway".into();
        if parts[0].contains("no minDomains") {
            constraint["minDomains"] = Value::Null;
        }
    }),
    ("raise maxSkew to * on the topology spread over *", |it, parts| {
        it.spread(parts[1])["maxSkew"] = parts[0].parse::<u64>().unwrap().into()
    }),
    ("set nodeTaintsPolicy: Honor", |it, _| {
        each(&mut it.pod["spec"]["topologySpreadConstraints"])
            .for_each(|one| one["nodeTaintsPolicy"] = "Honor".into());
    }),
    ("change the pod *affinity over * from required to preferred", |it, parts| {
        let rules = if parts[0].is_empty() { "podAffinity" } else { "podAntiAffinity" };
        let terms = it.pod["spec"]["affinity"][rules][REQUIRED].as_array_mut().unwrap();
        terms.retain(|term| term["topologyKey"] != parts[1]);
    }),
];

/// The changes to anything else, by their words.
pub const CLUSTER_CHANGES: [(&str, Action); 15] = [
    ("uncordon the node", |it, _| {
        drop(it.api.patch(
            &format!("/api/v1/nodes/{}", it.node),
            &json!({"spec": {"unschedulable": false}}),
        ))
    }),
    ("move pods off the node to free * *", |it, parts| {
        it.free(parts[1].split(',').next().unwrap(), millis(parts[0]))
    }),
    ("move * pod", |it, parts| it.free("pods", 1000 * parts[0].parse::<i64>().unwrap_or(1))),
    ("stop pod */*", |it, parts| {
        world::remove(it.api, &format!("/api/v1/namespaces/{}/pods/{}", parts[0], parts[1]))
    }),
    ("change the pod anti-affinity of Pod */* from", |it, parts| {
        let path = format!("/api/v1/namespaces/{}/pods/{}", parts[0], parts[1]);
        // An earlier change may have moved it off the node already.
        let Ok(old) = it.api.try_get(&path).result() else { return };
        world::remove(it.api, &path);
        if old["metadata"]["deletionTimestamp"].is_null() {
            it.api.create(&merged(
                old,
                json!({"metadata": {"resourceVersion": null}, "spec": {"affinity": null}}),
            ));
        }
    }),
    ("start *", |it, _| {
        let (term, own) = (
            &it.stored["spec"]["affinity"]["podAffinity"][REQUIRED][0],
            text(&it.stored["metadata"]["namespace"]),
        );
        let sets = label_sets(&[("app", &["web", "db", "cache"])]);
        let mut choices =
            NAMESPACES.iter().flat_map(|(name, _)| sets.iter().map(move |set| (name, set)));
        let (namespace, labels) =
            choices.find(|(name, labels)| selects(term, own, name, labels)).unwrap();
        let mut started = pod(namespace, "started", json!({"nodeName": it.node}));
        started["metadata"]["labels"] = labels.clone();
        it.api.create(&started);
    }),
    ("add a node like *", |it, parts| {
        let model = it.api.get(&format!("/api/v1/nodes/{}", parts[0])).to_string();
        let copy = serde_json::from_str(&model.replace(parts[0], "added")).unwrap();
        it.api.create(&merged(copy, json!({"metadata": {"resourceVersion": null}})));
    }),
    ("add a node*", |it, parts| {
        let placement = PodSpec::deserialize(&it.pod["spec"]).unwrap().placement;
        let sets = label_sets(&[
            (ZONE, &[&ZONES[..], &["south"]].concat()),
            ("disk", &["ssd", "hdd", "tape"]),
            ("cores", &["1", "6", "9"]),
        ]);
        let suits = |labels: &&Value| {
            let has = |key: &str| {
                !parts[0].contains(&format!("the label {key}")) || labels[key].is_string()
            };
            has(ZONE)
                && has("disk")
                && placement.selects("added", &Labels::deserialize(*labels).unwrap())
        };
        let room = json!({"ephemeral-storage": "1Ti", GPU: "64"});
        let rest = json!({"metadata": {"labels": sets.iter().rev().find(suits).unwrap()}, "status": {"capacity": room, "allocatable": room}});
        it.api.create(&merged(node("added", &[], &[]), rest));
    }),
    ("create a PersistentVolume of class * on the node, for claim *", |it, parts| {
        let host = json!({"key": HOST, "operator": "In", "values": [it.node]});
        let rest = json!({"metadata": {"labels": {"speed": "fast"}}, "spec": {
            "storageClassName": parts[0], "nodeAffinity": world::near(host),
            "accessModes": it.api.get(&claim_path(parts[1]))["spec"]["accessModes"],
        }});
        let path =
            path_of(&it.api.create(&merged(world::volume(&format!("for-{}", parts[1])), rest)));
        world::set_phase(it.api, &path, "Available");
    }),
    ("move the data of claim * to", |it, parts| it.bind(parts[0])),
    ("create claim *", |it, parts| it.bind(parts[0].split(' ').next().unwrap())),
    ("give claim * a", |it, parts| it.bind(parts[0])),
    ("get claim * bound", |it, parts| it.bind(parts[0])),
    ("restore volume *", |it, parts| it.bind_those_with("volumeName", parts[0])),
    ("create storage class *", |it, parts| it.bind_those_with("storageClassName", parts[0])),
];

fn claim_path(name: &str) -> String {
    format!("/api/v1/namespaces/shop/persistentvolumeclaims/{name}")
}

impl Attempt<'_> {
    /// Makes one change, and gives the pattern that its words have.
    pub fn carry_out(&mut self, change: &str) -> &'static str {
        let mut all = POD_CHANGES.iter().chain(&CLUSTER_CHANGES);
        let found = all.find_map(|(pattern, act)| Some((pattern, act, parts(change, pattern)?)));
        let (pattern, act, parts) = found.unwrap_or_else(|| panic!("no way to {change}"));
        act(self, &parts);
        pattern
    }

    fn spread(&mut self, key: &str) -> &mut Value {
        let mut all = each(&mut self.pod["spec"]["topologySpreadConstraints"]);
        all.find(|one| one["topologyKey"] == key).unwrap()
    }

    /// Makes the whole pod, with its overhead, request this many thousandths.
    fn request(&mut self, resource: &str, total: i64) {
        let (resource, spec) = (resource.to_lowercase(), &mut self.pod["spec"]);
        let own = total - spec["overhead"][&resource].as_str().map_or(0, millis);
        let none =
            json!({"resources": {"requests": {&resource: null}, "limits": {&resource: null}}});
        containers(spec).for_each(|container| json_patch::merge(container, &none));
        if resource == "cpu" {
            spec["resources"] = Value::Null;
        }
        let amount = if resource == "cpu" { format!("{own}m") } else { (own / 1000).to_string() };
        spec["containers"][0]["resources"]["limits"][&resource] = amount.into();
    }

    /// Takes pods off the node until they have given up this many thousandths, and no longer.
    fn free(&self, resource: &str, mut wanted: i64) {
        let terms = &self.stored["spec"]["affinity"]["podAffinity"][REQUIRED];
        let own = text(&self.stored["metadata"]["namespace"]);
        for other in
            self.api.list(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{}", self.node))
        {
            let (namespace, labels) =
                (text(&other["metadata"]["namespace"]), &other["metadata"]["labels"]);
            let is_needed = items(terms).any(|term| selects(term, own, namespace, labels));
            if wanted > 0 && other["status"]["phase"] == "Pending" && !is_needed {
                let requests = PodSpec::deserialize(&other["spec"]).unwrap().effective_requests();
                let amount = requests.get(&resource.to_lowercase()).map_or(0, |one| one.millis());
                wanted -= if resource == "pods" { 1000 } else { amount };
                let name = text(&other["metadata"]["name"]);
                world::remove(self.api, &format!("/api/v1/namespaces/{namespace}/pods/{name}"));
            }
        }
    }

    /// Replaces a claim with one that is bound to a volume that every node can reach.
    fn bind(&self, name: &str) {
        let path = claim_path(name);
        let old = self.api.try_get(&path).result().ok();
        self.api.try_patch(&path, &json!({"metadata": {"finalizers": null}}));
        self.api.try_delete(&path);
        let volume = format!("new-{name}");
        self.api.apply(&world::volume(&volume));
        let modes = old.map_or(json!(["ReadWriteOnce"]), |old| old["spec"]["accessModes"].clone());
        let claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "namespace": "shop"},
            "spec": {"accessModes": modes, "resources": {"requests": {"storage": "1Gi"}}},
        });
        self.api.create(&merged(claim, world::bound_to(&volume)));
    }

    fn bind_those_with(&self, field: &str, value: &str) {
        let claims = self.api.list(claim_path("").trim_end_matches('/'));
        let matching = claims.iter().filter(|claim| claim["spec"][field] == value);
        matching.for_each(|claim| self.bind(text(&claim["metadata"]["name"])));
    }
}

//! A second pass, after any edit by another webhook, gives what one pass would have given on the
//! author's pod with that edit.

use serde_json::{Value, json};

use crate::oracle::{self, items};
use crate::random::{Random, all_nodes, for_all, world};
use crate::support::*;

/// What another webhook does to a pod, whatever the pod already has.
#[derive(Debug)]
enum Edit {
    /// Sets the value at a path, or with a null removes it.
    Set(Vec<&'static str>, Value),
    Append(Vec<&'static str>, Value),
    Prepend(Vec<&'static str>, Value),
    /// Adds a requirement to every term, as an injector that wants an architecture does.
    Narrow(Value),
}

const TERMS: [&str; 5] = ["spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"];

impl Edit {
    fn draw(random: &mut Random) -> Self {
        let (key, values) = random.label();
        let placement = |list| vec!["spec", "affinity", "nodeAffinity", list];
        let rule = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"by": "other"}}});
        match random.0.u32(..17) {
            0 | 1 => Self::Append(vec!["spec", "containers"], random.container("sidecar")),
            2 => Self::Prepend(vec!["spec", "containers"], random.container("proxy")),
            3 => Self::Set(
                vec!["metadata", "labels", "team"],
                json!(random.pick(&[Some("a"), Some("b"), None])),
            ),
            4 => Self::Set(
                vec!["metadata", "annotations", "mesh"],
                json!(random.pick(&["on", "off"])),
            ),
            5 => Self::Set(
                vec!["spec", random.pick(&["serviceAccountName", "priorityClassName"])],
                json!("special"),
            ),
            6 => Self::Append(vec!["spec", "tolerations"], random.toleration()),
            7 => Self::Prepend(
                vec!["spec", "tolerations"],
                json!({"key": "first", "operator": "Exists"}),
            ),
            8 => Self::Set(vec!["spec", "nodeSelector", key], json!(random.pick(&values))),
            9 | 10 => Self::Narrow(terms(&random.requirement())[0]["matchExpressions"][0].take()),
            11 => Self::Append(TERMS.into(), terms("zone In elsewhere")[0].take()),
            12 => Self::Append(
                placement(PREFERRED),
                json!({"weight": 7, "preference": terms("zone Exists")[0]}),
            ),
            13 => Self::Append(vec!["spec", "affinity", "podAntiAffinity", REQUIRED], rule),
            14 => {
                let spread = with(rule, "maxSkew: 2, whenUnsatisfiable: ScheduleAnyway");
                Self::Append(vec!["spec", "topologySpreadConstraints"], spread)
            }
            15 => Self::Set(vec!["spec", "schedulerName"], json!("third")),
            _ => Self::Set(
                placement(REQUIRED),
                json!({"nodeSelectorTerms": terms("zone In replaced")}),
            ),
        }
    }

    fn apply(&self, pod: &Value) -> Value {
        fn at<'v>(pod: &'v mut Value, path: &[&str]) -> &'v mut Value {
            path.iter().fold(pod, |value, key| &mut value[key])
        }
        fn list(value: &mut Value) -> &mut Vec<Value> {
            *value = items(value).cloned().collect();
            value.as_array_mut().unwrap()
        }
        let mut pod = pod.clone();
        match self {
            Self::Set(path, Value::Null) => {
                let (last, parent) = path.split_last().unwrap();
                at(&mut pod, parent).as_object_mut().unwrap().shift_remove(*last);
            }
            Self::Set(path, value) => *at(&mut pod, path) = value.clone(),
            Self::Append(path, value) => list(at(&mut pod, path)).push(value.clone()),
            Self::Prepend(path, value) => list(at(&mut pod, path)).insert(0, value.clone()),
            Self::Narrow(requirement) => match list(at(&mut pod, &TERMS)) {
                none if none.is_empty() => none.push(json!({"matchExpressions": [requirement]})),
                terms => {
                    for term in terms.iter_mut().filter(|term| **term != json!({})) {
                        list(&mut term["matchExpressions"]).push(requirement.clone());
                    }
                }
            },
        }
        pod
    }

    /// Whether the edit repeats something that usher added, or means something else because of it.
    fn is_entangled(&self, authored: &Value, placed: &Value) -> bool {
        let count =
            |pod: &Value, value: &Value| pod.to_string().matches(&value.to_string()).count();
        let has_terms = |pod: &Value| !terms_of(&pod["spec"]).is_null();
        let get = |pod: &Value, path: &[&str]| path.iter().fold(pod, |it, key| &it[key]).clone();
        match self {
            // Where `Override` has left no term, one new term looks like a narrowing.
            Self::Append(path, _) if *path == TERMS => has_terms(authored) && !has_terms(placed),
            Self::Set(path, _) if path.last() == Some(&REQUIRED) => {
                has_terms(authored) && !has_terms(placed)
            }
            // The API server refuses a pod whose class is changed without its priority.
            Self::Set(path, _) if path.last() == Some(&"priorityClassName") => {
                get(placed, path) != get(authored, path)
            }
            Self::Set(path, value) => get(placed, path) == *value && get(authored, path) != *value,
            Self::Append(_, value) | Self::Prepend(_, value) | Self::Narrow(value) => {
                count(placed, value) != count(authored, value)
            }
        }
    }
}

/// The policies' names stay in the annotation as long as they apply, and an emptied map is no change.
fn comparable(mut pod: Value) -> Value {
    fn prune(value: &mut Value) {
        let Value::Object(fields) = value else { return };
        fields.values_mut().for_each(prune);
        fields.retain(|_, field| *field != json!({}));
    }
    pod["metadata"]["annotations"]["placement.usher/policies"] = json!({});
    items(&pod["spec"]["containers"].clone())
        .enumerate()
        .for_each(|(at, _)| prune(&mut pod["spec"]["containers"][at]));
    prune(&mut pod);
    pod
}

/// Checks the final pod against the documented rules, with no help from usher.
fn assert_follows_policies(policies: &[Value], authored: &Value, placed: &Value, nodes: &[Value]) {
    let matching = || policies.iter().filter(|policy| oracle::matches(policy, authored));
    let injects: Vec<Value> = matching().map(oracle::injected).collect();
    let injected = |field: &'static str| injects.iter().map(move |it| &it[field]);
    let (own, spec) = (&authored["spec"], &placed["spec"]);
    let arm = yaml("{key: kubernetes.io/arch, operator: Equal, value: arm64, effect: NoSchedule}");
    for toleration in items(&spec["tolerations"]).filter(|it| **it != arm) {
        let is_retimed =
            toleration["effect"] == "NoExecute" && injected("tolerations").any(Value::is_array);
        let mut allowed = items(&own["tolerations"]).chain(injected("tolerations").flat_map(items));
        assert!(is_retimed || allowed.any(|it| it == toleration), "nothing asks for {toleration}");
    }
    for (key, value) in spec["nodeSelector"].as_object().into_iter().flatten() {
        let mut allowed = injected("nodeSelector").chain([&own["nodeSelector"]]);
        assert!(allowed.any(|selector| selector[key] == *value), "nothing asks for {key}={value}");
    }
    // The first of the cluster's required policies can give way to nothing.
    let required = matching()
        .filter(|it| it["kind"] == "ClusterUsherPolicy" && it["spec"]["onConflict"] != "Skip");
    let first = required.min_by_key(|it| {
        (-it["spec"]["priority"].as_i64().unwrap(), it["metadata"]["name"].as_str())
    });
    let is_possible = nodes.iter().any(|node| oracle::selects(own, node));
    for node in nodes.iter().filter(|node| oracle::selects(spec, node)) {
        assert!(
            !is_possible || first.is_none_or(|it| oracle::selects(&oracle::injected(it), node)),
            "{node}"
        );
        let gets_there = match spec["nodeName"].as_str() {
            Some(name) => node["metadata"]["name"] == name,
            None => oracle::tolerates(spec, node),
        };
        assert!(!(gets_there && oracle::is_reserved_against(policies, authored, node)), "{node}");
    }
}

#[test]
fn a_second_pass_gives_what_one_pass_gives_on_the_edited_pod() {
    let nodes = all_nodes();
    for_all(|case| {
        // The earlier policies are today's, as in a reinvocation, or others, as in a restored pod.
        let others = case.random.0.bool().then(|| world(&case.random.policies()));
        let first = others.as_ref().unwrap_or(&case.world).mutate(&case.pod);
        let mut tested = false;
        for _ in 0..4 {
            let edit = Edit::draw(&mut case.random);
            if first.patch.is_none() || edit.is_entangled(&case.pod, &first.object) {
                continue;
            }
            let edited = edit.apply(&case.pod);
            let (once, twice) =
                (case.world.mutate(&edited), case.world.mutate(&edit.apply(&first.object)));
            let story = format!("{edit:?}\nafter the first pass: {}", first.object);
            assert_eq!(twice.raw["status"], once.raw["status"], "{story}");
            if twice.is_allowed() {
                assert_follows_policies(
                    &case.policies,
                    &oracle::with_attributes(&edited, &twice.object),
                    &twice.object,
                    &nodes,
                );
                assert_eq!(comparable(twice.object), comparable(once.object), "{story}");
                tested = true;
            }
        }
        tested
    });
}

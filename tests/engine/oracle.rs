//! The documented rules, worked out from JSON alone. Nothing here calls usher, so that a mistake in
//! the engine cannot hide by being made twice.

use serde_json::{Value, json};

use crate::support::{REQUIRED, terms_of};

pub fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn members(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn glob(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], _) => name.is_empty(),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skip| glob(rest, &name[skip..])),
        ([first, rest @ ..], [own, tail @ ..]) => {
            (*first == b'?' || first == own) && glob(rest, tail)
        }
        (_, []) => false,
    }
}

fn fits(patterns: &Value, name: &Value) -> bool {
    name.is_string() && items(patterns).any(|it| glob(text(it).as_bytes(), text(name).as_bytes()))
}

fn meets(requirement: &Value, labels: &Value) -> bool {
    let (value, values) = (&labels[text(&requirement["key"])], &requirement["values"]);
    let numbers = text(value).parse::<i64>().ok().zip(text(&values[0]).parse::<i64>().ok());
    match text(&requirement["operator"]) {
        "In" => items(values).any(|listed| listed == value),
        "NotIn" => items(values).all(|listed| listed != value),
        "Exists" => !value.is_null(),
        "DoesNotExist" => value.is_null(),
        "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
        other => panic!("no such operator: {other}"),
    }
}

fn has_all(wanted: &Value, labels: &Value) -> bool {
    members(wanted).all(|(key, value)| labels[key] == *value)
}

/// Whether a node meets the node selector and the required node affinity of a pod spec.
pub fn selects(spec: &Value, node: &Value) -> bool {
    let (labels, fields) =
        (&node["metadata"]["labels"], json!({"metadata.name": node["metadata"]["name"]}));
    let matches = |term: &Value| {
        let (expressions, names) = (items(&term["matchExpressions"]), items(&term["matchFields"]));
        expressions.clone().count() + names.clone().count() > 0
            && expressions.clone().all(|it| meets(it, labels))
            && names.clone().all(|it| meets(it, &fields))
    };
    has_all(&spec["nodeSelector"], labels)
        && (spec["affinity"]["nodeAffinity"][REQUIRED].is_null()
            || items(terms_of(spec)).any(matches))
}

/// Whether a pod spec tolerates every taint of a node.
pub fn tolerates(spec: &Value, node: &Value) -> bool {
    items(&node["spec"]["taints"]).all(|taint| {
        items(&spec["tolerations"]).any(|toleration| {
            let is_open = |field| ["", text(&taint[field])].contains(&text(&toleration[field]));
            let any_value = toleration["operator"] == "Exists";
            is_open("key")
                && is_open("effect")
                && (any_value || text(&toleration["value"]) == text(&taint["value"]))
        })
    })
}

/// The labels that the generated cluster gives a namespace.
pub fn namespace_labels(namespace: &str) -> Value {
    json!({"kubernetes.io/metadata.name": namespace, "tier": if namespace == "shop" { "web" } else { "batch" }})
}

/// The annotations that the generated cluster gives a namespace.
pub fn namespace_annotations(namespace: &str) -> Value {
    if namespace == "blue" { json!({}) } else { json!({"disk": "hdd"}) }
}

/// A policy's `inject`, with its substitutions filled in.
pub fn injected(policy: &Value) -> Value {
    let text = policy["spec"]["inject"].to_string().replace("$(namespace.annotations.disk)", "hdd");
    serde_json::from_str(&text).unwrap()
}

/// The node constraints of a pod spec, without those on these labels.
pub fn without_labels(spec: &Value, keys: &[&str]) -> Value {
    let selector = members(&spec["nodeSelector"]).filter(|(key, _)| !keys.contains(&key.as_str()));
    let mut left =
        json!({"nodeSelector": selector.map(|(key, it)| (key, it.clone())).collect::<Value>()});
    let mut terms = Vec::new();
    for term in items(terms_of(spec)) {
        let kept = items(&term["matchExpressions"]).filter(|it| !keys.contains(&text(&it["key"])));
        let kept: Vec<&Value> = kept.collect();
        if kept.is_empty() && term["matchExpressions"].is_array() && term["matchFields"].is_null() {
            return left;
        }
        terms.push(json!({"matchExpressions": kept, "matchFields": term["matchFields"]}));
    }
    if !terms.is_empty() {
        left["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] = terms.into();
    }
    left
}

/// For the pods that `random` makes, which are replicas of the Deployment `web`.
fn holds(matcher: &Value, pod: &Value) -> bool {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let containers = || items(&spec["containers"]).chain(items(&spec["initContainers"]));
    let picks = |selector: &Value, labels: &Value| {
        has_all(&selector["matchLabels"], labels)
            && items(&selector["matchExpressions"]).all(|it| meets(it, labels))
    };
    members(matcher).all(|(field, wanted)| match field.as_str() {
        // The engine tests this on the placed pod, and `a_second_pass` leaves it to the engine.
        "allPods" | "selectsNodeLabels" => true,
        "namespaces" => fits(wanted, &metadata["namespace"]),
        "namespaceSelector" => picks(wanted, &namespace_labels(text(&metadata["namespace"]))),
        "podSelector" => picks(wanted, &metadata["labels"]),
        "podAnnotations" => {
            members(wanted).all(|(key, it)| fits(&json!([it]), &metadata["annotations"][key]))
        }
        "workloadKinds" => fits(wanted, &json!("Deployment")),
        "workloadNames" => fits(wanted, &json!("web")),
        "serviceAccounts" => fits(wanted, &spec["serviceAccountName"]),
        "priorityClasses" => fits(wanted, &spec["priorityClassName"]),
        "runtimeClasses" => fits(wanted, &spec["runtimeClassName"]),
        "images" => containers().any(|it| fits(wanted, &it["image"])),
        "allImages" => containers().all(|it| fits(wanted, &it["image"])),
        "requests" => containers()
            .flat_map(|it| members(&it["resources"]["limits"]))
            .any(|(name, amount)| amount != "0" && fits(wanted, &json!(name))),
        "minRequests" => members(wanted).all(|(name, least)| {
            let amounts = containers()
                .filter_map(|it| text(&it["resources"]["limits"][name]).parse::<i64>().ok());
            Some(amounts.sum()) >= least.as_i64()
        }),
        "volumeTypes" => {
            items(&spec["volumes"]).flat_map(members).any(|(name, _)| fits(wanted, &json!(name)))
        }
        "privileged" => {
            *wanted == containers().any(|it| it["securityContext"]["privileged"] == true)
        }
        "constrainsNodeLabels" => members(wanted).all(|(key, value)| {
            let selector =
                members(&spec["nodeSelector"]).map(|(key, it)| json!({"key": key, "values": [it]}));
            let required = items(terms_of(spec)).flat_map(|term| items(&term["matchExpressions"]));
            selector.chain(required.cloned()).any(|own| {
                fits(&json!([key]), &own["key"])
                    && (value == "*" || items(&own["values"]).any(|it| fits(&json!([value]), it)))
            })
        }),
        other => panic!("no such matcher: {other}"),
    })
}

/// Whether a policy injects labels, annotations or a class.
pub fn has_attributes(policy: &Value) -> bool {
    let fields = ["labels", "annotations", "priorityClassName", "runtimeClassName"];
    fields.iter().any(|field| !policy["spec"]["inject"][field].is_null())
}

/// A pod with the labels, annotations and classes that it has once it is `placed`. The pod as it was
/// is kept in the member `authored`.
pub fn with_attributes(authored: &Value, placed: &Value) -> Value {
    let mut pod = authored.clone();
    (pod["authored"], pod["metadata"]) = (authored.clone(), placed["metadata"].clone());
    for field in ["priorityClassName", "runtimeClassName"] {
        pod["spec"][field] = placed["spec"][field].clone();
    }
    if pod["spec"]["runtimeClassName"] == "sandbox" {
        pod["spec"]["nodeSelector"]["disk"] = placed["spec"]["nodeSelector"]["disk"].clone();
        let brought = json!({"key": "pool", "operator": "Exists"});
        pod["spec"]["tolerations"] =
            items(&authored["spec"]["tolerations"]).cloned().chain([brought]).collect();
    }
    pod
}

/// Whether an enforced policy is about a pod, `selectsNodeLabels` aside.
pub fn matches(policy: &Value, pod: &Value) -> bool {
    matches_as_it_is(policy, pod.get("authored").filter(|_| has_attributes(policy)).unwrap_or(pod))
}

fn matches_as_it_is(policy: &Value, pod: &Value) -> bool {
    let (spec, namespace) = (&policy["spec"], &policy["metadata"]["namespace"]);
    let annotations = namespace_annotations(text(&pod["metadata"]["namespace"]));
    spec["mode"] == "Enforce"
        && (injected(policy) == spec["inject"] || annotations["disk"].is_string())
        && (namespace.is_null() || *namespace == pod["metadata"]["namespace"])
        && holds(&spec["match"], pod)
        && !items(&spec["exclude"]).any(|matcher| holds(matcher, pod))
}

/// Whether some enforced policy reserves a node, which has both marks, against a pod.
pub fn is_reserved_against(policies: &[Value], pod: &Value, node: &Value) -> bool {
    let reserving = || {
        let enforced = policies.iter().filter(|policy| policy["spec"]["mode"] == "Enforce");
        enforced.filter(|policy| policy["spec"]["reserve"].is_object())
    };
    let mark = |policy: &Value| {
        let reserve = &policy["spec"]["reserve"];
        reserve["label"].as_str().or(reserve["taint"].as_str()).unwrap().to_owned()
    };
    reserving().any(|policy| {
        let members = || reserving().filter(|other| mark(other) == mark(policy));
        let is_matched = members().any(|member| matches_as_it_is(member, pod));
        let mut guests =
            members().flat_map(|member| items(&member["spec"]["reserve"]["alsoAllow"]));
        let mark = mark(policy).replace(":NoSchedule", "");
        let (key, value) = mark.split_once('=').unwrap_or((&mark, ""));
        let bars = |taint: &Value| match value {
            "$(namespace.name)" => !(is_matched && taint["value"] == pod["metadata"]["namespace"]),
            _ => !is_matched && (value.is_empty() || taint["value"] == value),
        };
        !guests.any(|guest| holds(guest, pod))
            && items(&node["spec"]["taints"]).any(|taint| taint["key"] == key && bars(taint))
    })
}

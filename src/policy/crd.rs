//! The two CustomResourceDefinitions, made from the schema that the parser checks.

use serde_json::{Map, Value, json};

use super::{GROUP, Scope, VERSION};

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// The resource's name in URLs and in RBAC.
pub fn plural(scope: Scope) -> &'static str {
    match scope {
        Scope::Cluster => "clusterusherpolicies",
        Scope::Namespaced => "usherpolicies",
    }
}

/// The CustomResourceDefinition of one of the two kinds.
pub fn definition(scope: Scope) -> Value {
    let (extent, description) = match scope {
        Scope::Cluster => (
            "Cluster",
            "A ClusterUsherPolicy adds tolerations, node selectors and affinity to the pods that it matches, in any namespace. It can also reserve nodes for those pods.",
        ),
        Scope::Namespaced => (
            "Namespaced",
            "An UsherPolicy adds tolerations, node selectors and affinity to the pods that it matches in its own namespace.",
        ),
    };
    let mut spec = scope.spec_schema();
    keep_typos(&mut spec);
    let schema = json!({
        "description": description,
        "type": "object",
        "required": ["spec"],
        KEEP_UNKNOWN: true,
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": spec,
            "status": status_schema(),
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{GROUP}", plural(scope)),
            // Deleting a CRD deletes every policy with it.
            "annotations": {
                "argocd.argoproj.io/sync-options": "Delete=false,Prune=false",
                "kustomize.toolkit.fluxcd.io/prune": "disabled",
            },
        },
        "spec": {
            "group": GROUP,
            "scope": extent,
            "names": {
                "kind": scope.kind(),
                "plural": plural(scope),
                "singular": scope.kind().to_lowercase(),
                "categories": ["usher"],
            },
            "versions": [{
                "name": VERSION,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns(scope),
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

/// Stops the API server from dropping unknown fields and nulls, which would turn a typo into a
/// valid, wider policy before usher saw it. What is missing is left to usher too: the API server
/// would say that `match` is required, where usher says that `macth` is misspelt.
fn keep_typos(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.insert("nullable".into(), true.into());
    schema.shift_remove("required");
    if schema.contains_key("properties") {
        schema.insert(KEEP_UNKNOWN.into(), true.into());
    }
    children(schema).for_each(keep_typos);
    // Kubernetes knows only these two integer formats, and warns of any other.
    schema.retain(|key, value| key != "format" || value == "int32" || value == "int64");
}

/// A JSON Schema that refuses the typos which the CRD lets through to usher, for Helm to check the
/// chart's own policies with: at a first install there is no usher to ask.
pub fn strict_spec_schema() -> Value {
    fn tighten(schema: &mut Value) {
        let Value::Object(schema) = schema else { return };
        schema.retain(|key, _| !["description", "default", "format"].contains(&key.as_str()));
        match schema.get("type").and_then(Value::as_str) {
            Some("object") => schema.insert("minProperties".into(), 1.into()),
            Some("array") => schema.insert("minItems".into(), 1.into()),
            _ => None,
        };
        if schema.contains_key("properties") {
            schema.insert("additionalProperties".into(), false.into());
        }
        children(schema).for_each(tighten);
    }
    let mut schema = Scope::Cluster.spec_schema();
    tighten(&mut schema);
    schema
}

/// The schemas of an object's fields or values, or of a list's items.
fn children(schema: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    schema.iter_mut().flat_map(|(key, value)| match (key.as_str(), value) {
        ("properties", Value::Object(fields)) => fields.values_mut().collect(),
        ("items" | "additionalProperties", child) => vec![child],
        _ => Vec::new(),
    })
}

fn status_schema() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let reason = "For Accepted, Valid means that usher uses the spec. Invalid means that the policy is not applied. InvalidEdit means that the spec is invalid, and acceptedSpec stays in force. QuotaExceeded means that the namespace has no room for the policy.";
    let generation = "The metadata.generation of the spec that usher checked.";
    json!({
        "description": "Whether usher accepted the policy, and what it applies to. usher writes this field.",
        "type": "object",
        "properties": {
            "conditions": {
                "description": "The first two conditions are Accepted and Active. NodesMarked follows them while a reserved node lacks its label or its taint, and ClassesExist while the policy injects a class that does not exist.",
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {
                        "type": text("Accepted, Active, NodesMarked or ClassesExist."),
                        "status": text("Accepted is True when the spec is valid. Active is True once the API server has been told to send usher the policy's pods."),
                        "reason": text(reason),
                        "message": text("What is wrong, if anything is."),
                        "observedGeneration": {"type": "integer", "description": generation},
                        "lastTransitionTime": text("When the condition's status last changed."),
                    },
                },
            },
            "namespaces": {"type": "integer", "description": "How many namespaces the policy could match pods in."},
            "nodes": {"type": "integer", "description": "How many nodes meet the node selector and the required node affinity that the policy injects."},
            "lastMatchTime": text("When the policy last had a say in a new pod or a DaemonSet. Dry runs do not count, and it may lag by some minutes."),
            "acceptedSpec": {
                "description": "The last valid spec. It stays in force if an invalid edit is stored.",
                "type": "object",
                "x-kubernetes-map-type": "atomic",
                KEEP_UNKNOWN: true,
            },
        },
    })
}

fn columns(scope: Scope) -> Vec<Value> {
    let column = |name, kind, path| json!({"name": name, "type": kind, "jsonPath": path});
    let wide =
        |name, path| json!({"name": name, "type": "string", "jsonPath": path, "priority": 1});
    let mut columns = vec![
        column("Mode", "string", ".spec.mode"),
        column("On-Conflict", "string", ".spec.onConflict"),
        column("Priority", "integer", ".spec.priority"),
        column("Accepted", "string", ".status.conditions[0].status"),
        column("Active", "string", r#".status.conditions[?(@.type=="Active")].status"#),
        column("Namespaces", "integer", ".status.namespaces"),
        column("Nodes", "integer", ".status.nodes"),
        column("Last Match", "date", ".status.lastMatchTime"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ];
    if scope == Scope::Cluster {
        // A policy in Audit mode may be enforced by a stage.
        columns.insert(1, column("Rollout", "string", ".spec.rollout[*].mode"));
        columns.push(wide("Reserved-Label", ".spec.reserve.label"));
        columns.push(wide("Reserved-Taint", ".spec.reserve.taint"));
    }
    columns.push(wide("Message", ".status.conditions[0].message"));
    columns
}

//! `usher import`.

use serde_json::{Value, json};

use crate::support::{Run, run, usher};

const SELECTOR: &str = "scheduler.alpha.kubernetes.io/node-selector";
const OPEN_SHIFT: &str = "openshift.io/node-selector";
const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const WHITELIST: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";
const NOT_READY: &str = "node.kubernetes.io/not-ready";

fn namespace(name: &str, annotations: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}})
}

/// The run, and the policies that it printed, which have passed `usher check`.
fn import(objects: &[Value], flags: &[&str]) -> (Run, Vec<Value>) {
    let snapshot = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let ran = run(usher().args(["import", "--snapshot", "-"]).args(flags).write_stdin(snapshot));
    if ran.stdout.is_empty() {
        return (ran, Vec::new());
    }
    let check = run(usher().args(["check", "-"]).write_stdin(ran.stdout.clone()));
    assert_eq!(check.code, 0, "{}", check.stderr);
    let policies = ran.stdout.split("---\n").map(|text| usher::yaml::read(text).unwrap()).collect();
    (ran, policies)
}

#[test]
fn namespaces_that_agree_share_a_policy_however_they_spell_it() {
    let namespaces = [
        namespace("c", json!({SELECTOR: "y=true, x=1", DEFAULTS: r#"[{"key":"q"},{"KEY":"p"}]"#})),
        namespace(
            "a",
            json!({OPEN_SHIFT: "x=1,y=true", DEFAULTS: r#"[{"key":"p","operator":"Equal"},{"key":"q"}]"#}),
        ),
        namespace("007", json!({SELECTOR: "x=", WHITELIST: r#"[{"operator":"Exists"}]"#})),
        namespace("opted-out", json!({SELECTOR: "", OPEN_SHIFT: "x=1", DEFAULTS: "[]"})),
        namespace("plain", json!({})),
    ];
    let (ran, policies) = import(&namespaces, &[]);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let tolerations = ["p", "q"].map(|key| json!({"key": key, "operator": "Equal"}));
    let inject = json!({"tolerations": tolerations, "nodeSelector": {"x": "1", "y": "true"}});
    assert_eq!(
        Vec::from_iter(policies.iter().map(|policy| policy["spec"].clone())),
        [
            json!({"match": {"namespaces": ["007"]}, "inject": {"nodeSelector": {"x": ""}}}),
            json!({"match": {"namespaces": ["a", "c"]}, "inject": inject}),
        ]
    );
    let (_, one) = import(&namespaces, &["-n", "c"]);
    assert_eq!((one.len(), &one[0]["metadata"]["name"]), (1, &json!("imported-c")));
    let (ran, none) = import(&namespaces, &["-n", "plain"]);
    assert_eq!((ran.code, none.len()), (0, 0));
}

#[test]
fn what_cannot_be_carried_over_is_named_and_the_selector_is_kept() {
    let short = json!([{"key": NOT_READY, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}]);
    let many = Value::from_iter((0..201).map(|number| json!({"key": format!("k{number}")})));
    for (name, key, text, said) in [
        ("shop", WHITELIST, json!([{"key": "a"}]), "tolerationsWhitelist"),
        ("shop", DEFAULTS, json!({"key": "a"}), "invalid annotation"),
        ("shop", DEFAULTS, json!([{"key": "a", "value": "$(namespace.name)"}]), "label value"),
        ("shop", DEFAULTS, json!([{"key": "a\n---\nkind: x\u{1b}"}]), "not a valid key"),
        ("shop", DEFAULTS, json!([{"key": "a", "effect": "Never"}]), "effect"),
        ("shop", DEFAULTS, json!([{}]), "no policy may hold it"),
        ("shop", DEFAULTS, short, "300 seconds"),
        ("shop", DEFAULTS, many, "more than 200"),
        ("kube-system", DEFAULTS, json!([]), "system namespace"),
        ("usher-system", DEFAULTS, json!([]), "no effect"),
    ] {
        let annotations = json!({SELECTOR: "pool=a", key: text.to_string()});
        let (ran, policies) = import(&[namespace(name, annotations)], &[]);
        let warning = ran.stderr.lines().next().unwrap();
        assert!(warning.starts_with(&format!("warning: namespace {name} ")), "{warning}");
        assert!(warning.contains(said) && !ran.stderr.contains('\u{1b}'), "{warning}");
        assert_eq!((ran.code, policies.len()), (1, 1), "{warning}");
        assert_eq!(policies[0]["spec"]["inject"], json!({"nodeSelector": {"pool": "a"}}));
    }
    let (ran, _) = import(&[namespace("shop", json!({SELECTOR: "a in (1)"}))], &[]);
    ran.stopped(1, &["namespace shop has an invalid annotation", SELECTOR]);
}

#[test]
fn a_long_list_of_namespaces_is_split() {
    let all = (0..1001).map(|number| namespace(&format!("n{number}"), json!({SELECTOR: "a=b"})));
    let (_, policies) = import(&Vec::from_iter(all), &[]);
    let listed = |policy: &Value| policy["spec"]["match"]["namespaces"].as_array().unwrap().len();
    assert_eq!(Vec::from_iter(policies.iter().map(listed)), [1000, 1]);
}

#[test]
fn a_snapshot_without_usable_namespaces_is_an_error() {
    import(&[], &[]).0.stopped(2, &["no Namespace"]);
    import(&[namespace("", json!({}))], &[]).0.stopped(2, &["no metadata.name"]);
    import(&[namespace("*", json!({SELECTOR: "a=b"}))], &[]).0.stopped(2, &["not a valid"]);
    import(&[namespace("a", json!({}))], &["-n", "b"]).0.stopped(2, &["no namespace b"]);
}

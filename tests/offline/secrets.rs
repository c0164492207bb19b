//! No error or warning quotes a line or a value of any kind but usher's own.

use serde_json::{Value, json};

use crate::support::{pin, policy, run_in};

const CANARY: &str = "canary-7f3a";
const DIGITS: &str = "73519028";

const NODE: &str = r#"{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}}"#;

/// Every command line that reads the file `in.yaml`.
const READERS: [&str; 9] = [
    "check in.yaml",
    "test in.yaml",
    "test case.yaml",
    "mutate -p pin.yaml -f in.yaml",
    "mutate -p in.yaml -f node.json",
    "explain -f in.yaml --snapshot node.json",
    "plan -p in.yaml --snapshot node.json",
    "drift --snapshot in.yaml",
    "drift --kubeconfig in.yaml",
];

/// Gives all that the commands said of this text, having checked that it holds no secret.
#[track_caller]
fn said_of(text: &str, readers: &[&str]) -> String {
    let case = "apiVersion: placement.usher/v1alpha1\nkind: UsherTest\npolicies: [pin.yaml]\n\
                cases: [{name: a, manifest: in.yaml, expect: {outcome: Refused}}]\n";
    let files = [("in.yaml", text), ("pin.yaml", &pin()), ("node.json", NODE), ("case.yaml", case)];
    let said = readers.iter().map(|words| {
        let run = run_in(&files, words);
        // A successful `mutate` prints the manifest, as it was asked to.
        let said = if run.code == 0 { run.stderr } else { run.stderr + &run.stdout };
        assert!(!said.contains(CANARY) && !said.contains(DIGITS), "{words} on {text}: {said}");
        said
    });
    said.collect()
}

#[test]
fn a_file_that_cannot_be_read_gets_a_position_and_a_cause() {
    let secret = |rest: &str| format!("apiVersion: v1\nkind: Secret\nstringData:\n  {rest}\n");
    let wrong = policy("p", "match: {allPods: true}, mdoe: Audit");
    let as_json = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap().to_string();
    let (secret_json, wrong_json) = (as_json(&secret(&format!("a: {CANARY}"))), as_json(&wrong));
    let cases = [
        (secret(&format!("a: {CANARY}: x")), "in.yaml:4: invalid YAML"),
        (secret(&format!("a: @{CANARY}")), "in.yaml:4: invalid YAML"),
        (secret(&format!("a: *{CANARY}")), "in.yaml:4: invalid YAML"),
        (secret(&format!("a: !{CANARY}!x y")), "in.yaml:4: invalid YAML"),
        (secret(&format!("a: !!int {CANARY}")), "in.yaml:4: this value is not"),
        (secret(&format!("a: \"{CANARY}")), "invalid YAML"),
        (secret(&format!("a: 1\n  a: {CANARY}")), "in.yaml:5: the key `a` is given twice"),
        (format!("{wrong}--- {CANARY}\n"), "in.yaml:6: only a comment"),
        (format!("{wrong}{}", secret(&format!("a: {CANARY}: x"))), "in.yaml:9: invalid YAML"),
        (
            format!(
                "{}{}",
                secret(&format!("{{a: {CANARY}}}")).replace(":\n ", ":"),
                wrong.split_at(4).1
            ),
            "given twice",
        ),
        (format!("{secret_json}{wrong_json}{secret_json}"), "unknown field"),
        (
            format!(r#"{{"kind": "List", "items": [{secret_json}, {wrong_json}, {secret_json}]}}"#),
            "unknown field",
        ),
        (secret_json.replace("}}", " x}}"), "in.yaml:1: invalid JSON"),
        (format!("users:\n- user:\n    token: {CANARY}\n   bad: [\n"), "in.yaml:4: invalid YAML"),
        (format!("users:\n- user: {CANARY}\n"), "in.yaml:2: users[0].user: invalid type: string"),
        (
            format!("users:\n- user: {{token: {DIGITS}}}\n"),
            "users[0].user.token: invalid type: integer",
        ),
        (CANARY.to_owned(), "not a Kubernetes object"),
    ];
    for (text, expected) in cases {
        let said = said_of(&text, &READERS);
        assert!(said.contains(expected), "no {expected} in {said}");
    }
}

#[test]
fn a_policys_own_line_is_still_quoted() {
    let said = said_of(&policy("p", "match: {allPods: true}, mdoe: Audit"), &["check in.yaml"]);
    assert!(said.contains("5 | spec: {match: {allPods: true}, mdoe: Audit}"), "{said}");
}

#[test]
fn a_value_of_the_wrong_type_is_not_quoted() {
    let container = json!({"name": "a", "resources": {"limits": {"cpu": "1"}}, "env": [{"name": "A", "value": CANARY}]});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "p", "annotations": {"a": "b"}},
        "spec": {"containers": [container], "tolerations": [{"tolerationSeconds": 1}], "hostNetwork": true},
    });
    let (text, number) = (json!(CANARY), json!(DIGITS.parse::<u64>().unwrap()));
    for (field, value) in [
        ("/metadata", &text),
        ("/metadata/annotations", &text),
        ("/metadata/annotations/a", &number),
        ("/spec", &text),
        ("/spec/containers/0", &text),
        ("/spec/containers/0/resources/limits/cpu", &text),
        ("/spec/hostNetwork", &text),
        ("/spec/tolerations/0/tolerationSeconds", &text),
    ] {
        let mut wrong = pod.clone();
        *wrong.pointer_mut(field).unwrap() = value.clone();
        for text in [wrong.to_string(), serde_saphyr::to_string(&wrong).unwrap()] {
            let said = said_of(&text, &READERS[2..8]);
            assert!(said.contains("in.yaml:"), "{field}: {said}");
        }
    }
}

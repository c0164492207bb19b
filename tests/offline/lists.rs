//! A List is read one item at a time, and still means and looks as it did.

use serde_json::{Value, json};
use usher::files::File;
use usher::yaml;

use crate::support::{pin, run_in};

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: a\n";
const OTHER: &str = "apiVersion: v1\nkind: ConfigMap\ndata:\n  text: |+\n    - no item\n\n";

/// An object as an item whose dash has this indentation.
fn item(object: &str, indent: &str) -> String {
    let lines = object.lines().enumerate();
    lines
        .map(|(number, line)| format!("{indent}{} {line}\n", if number == 0 { '-' } else { ' ' }))
        .collect()
}

/// [`POD`] as the policy `pin` places it.
fn placed() -> String {
    let annotated = POD.replace("name: p", "name: p, annotations: {placement.usher/policies: pin}");
    annotated + "  nodeSelector:\n    pool: a\n"
}

fn mutate(text: &str) -> String {
    let run = run_in(&[("in.yaml", text), ("pin.yaml", &pin())], "mutate -p pin.yaml -f in.yaml");
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

fn documents_in(text: &str) -> usize {
    File::new("in.yaml", text.into()).documents().map(Result::unwrap).count()
}

#[test]
fn a_yaml_list_keeps_its_layout() {
    let layouts: [fn(&str) -> String; 4] = [
        |pod| {
            format!(
                "apiVersion: v1\nitems:\n{}{}{}kind: List\n",
                item(pod, ""),
                item(OTHER, ""),
                item(pod, "")
            )
        },
        |pod| {
            format!(
                "kind: List\nitems: # all\n{}# next\n{}{}",
                item(pod, "  "),
                item(OTHER, "  "),
                item(pod, "  ")
            )
        },
        |pod| {
            let below_dash = format!("-\n# - why\n {}", item(pod, "").trim_start_matches('-'));
            format!("kind: List\nitems:\n{below_dash}{}{below_dash}", item(OTHER, ""))
                .replace('\n', "\r\n")
        },
        |pod| {
            let bare = item(pod.strip_prefix("apiVersion: v1\nkind: Pod\n").unwrap(), "");
            format!("items:\n{bare}{bare}{bare}apiVersion: v1\nkind: PodList\n---\n")
        },
    ];
    for layout in layouts {
        assert_eq!(documents_in(&layout(POD)), 3);
        assert_eq!(mutate(&layout(POD)), layout(&placed()));
    }
}

#[test]
fn a_json_list_becomes_one_yaml_list() {
    let (pod, other) = (yaml::read(POD).unwrap(), yaml::read(OTHER).unwrap());
    let list = |pod: &Value| json!({"apiVersion": "v1", "items": [pod, other, pod], "kind": "List", "metadata": {}});
    let placed = yaml::read(&placed()).unwrap();
    let typed = format!("{0:#}{0}\n", list(&pod));
    assert_eq!(documents_in(&typed), 6);
    assert_eq!(mutate(&typed), format!("{0}---\n{0}", yaml::document(&list(&placed))));
}

#[test]
fn items_that_share_an_anchor_are_read_together() {
    let text = format!("kind: List\nitems:\n{}- *pod\n", item(&format!("&pod\n{POD}"), ""));
    assert_eq!(documents_in(&text), 1);
    let placed = yaml::read(&mutate(&text)).unwrap();
    assert_eq!(placed["items"][1]["spec"]["nodeSelector"], json!({"pool": "a"}));
}

#[test]
fn an_error_in_an_item_has_the_files_line() {
    let text = format!(
        "kind: List\nitems:\n{}{}",
        item(POD, ""),
        item(&format!("{POD}  tolerations: 3\n"), "")
    );
    run_in(&[("in.yaml", &text), ("pin.yaml", &pin())], "mutate -p pin.yaml -f in.yaml")
        .stopped(2, &["in.yaml:15: "]);
}

//! Policy files that change while usher runs.

use std::fs;

use serde_json::{Value, json};

use crate::client::{captured, patched};
use crate::server::{Folder, eventually, to_pool};

const FAILING: &str = r#"usher_reload_failing{files="policies"}"#;

#[test]
fn a_bad_edit_keeps_the_last_good_set_and_says_so_once() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    assert_eq!(server.pool(), "blue");

    folder.write("policies/all.yaml", to_pool("green").to_string().replace("inject", "injcet"));
    eventually("the edit is noticed", || server.metric(FAILING) == Some(1.0));
    assert_eq!(server.pool(), "blue");
    eventually("it is logged", || !server.logged("cannot reload").is_empty());
    let cause = server.logged("cannot reload")[0]["cause"].to_string();
    assert!(cause.contains("policies/all.yaml:1") && cause.contains("injcet"), "{cause}");

    folder.write_policies(&[to_pool("green")]);
    eventually("the mended file is loaded", || server.metric(FAILING) == Some(0.0));
    assert_eq!(server.pool(), "green");
    assert_eq!(server.logged("cannot reload").len(), 1);
}

#[test]
fn a_config_map_volume_is_followed_through_its_symlinks() {
    let folder = Folder::new();
    folder.project("volume", 1, &[("pool.yaml", &to_pool("aaa").to_string())]);
    let server = folder.serve(&["-p", "volume"]);
    assert_eq!(server.pool(), "aaa");
    folder.project("volume", 2, &[("pool.yaml", &to_pool("bbb").to_string())]);
    eventually("the new version applies", || server.pool() == "bbb");
}

#[test]
fn files_come_and_go_but_a_vanished_folder_is_a_fault() {
    let folder = Folder::new();
    let mut elsewhere = to_pool("other");
    elsewhere["spec"]["match"] = json!({"namespaces": ["elsewhere"]});
    let server = folder.serve_policies(&[elsewhere]);

    folder.write("policies/more/blue.yaml", to_pool("blue").to_string());
    eventually("the new file applies", || server.pool() == "blue");

    fs::rename(folder.path("policies"), folder.path("away")).unwrap();
    eventually("the loss is noticed", || server.metric(FAILING) == Some(1.0));
    assert_eq!(server.pool(), "blue");

    fs::remove_file(folder.path("away/more/blue.yaml")).unwrap();
    fs::rename(folder.path("away"), folder.path("policies")).unwrap();
    eventually("the deleted policy stops applying", || server.pool() == Value::Null);
}

#[test]
fn namespace_objects_stand_in_for_a_clusters_and_labels_are_never_guessed() {
    let folder = Folder::new();
    let mut by_label = to_pool("blue");
    by_label["spec"]["match"] = json!({"namespaceSelector": {"matchLabels": {"env": "prod"}}});
    let server = folder.serve_policies(&[by_label]);
    let review = captured("deployment-pod");
    let refusal = server.client().review("/mutate", &review);
    let message = refusal["status"]["message"].to_string();
    assert!(message.contains("shop") && message.contains("blue"), "{refusal}");

    let metadata = json!({"name": "shop", "labels": {"env": "prod"}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    folder.write("policies/shop.json", namespace.to_string());
    eventually("the pod is admitted", || {
        server.client().review("/mutate", &review)["allowed"] == true
    });
    let response = server.client().review("/mutate", &review);
    assert_eq!(patched(&review, &response)["spec"]["nodeSelector"]["pool"], "blue");
}

#[test]
fn an_emptied_file_keeps_the_last_good_set_but_one_that_always_was_empty_is_harmless() {
    let folder = Folder::new();
    let mut elsewhere = to_pool("other");
    elsewhere["spec"]["match"] = json!({"namespaces": ["elsewhere"]});
    folder.write("policies/other.yaml", elsewhere.to_string());
    folder.write("policies/placeholder.yaml", "");
    let server = folder.serve_policies(&[to_pool("blue")]);
    for nothing in
        ["", "\n", "# Generated.\n---\n", r#"{"apiVersion":"v1","kind":"List","items":[]}"#]
    {
        folder.write("policies/all.yaml", nothing);
        eventually("the emptying is noticed", || server.metric(FAILING) == Some(1.0));
        assert_eq!(server.pool(), "blue", "{nothing}");
        folder.write_policies(&[to_pool("blue")]);
        eventually("the filled file is loaded", || server.metric(FAILING) == Some(0.0));
    }
    let cause = server.logged("cannot reload")[0]["cause"].to_string();
    assert!(cause.contains("policies/all.yaml has been emptied"), "{cause}");
}

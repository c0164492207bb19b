//! Which entries of a DaemonSet's template are usher's and which are its owner's, as kubectl writes
//! it in each of its ways.

use serde_json::{Value, json};

use crate::harness::{Mutator, Run, eventually, merged, path_of, workload};
use crate::shared::{onto, policy_for, shared};

const WAYS: [(&str, &[&str]); 2] =
    [("client", &["apply"]), ("server", &["apply", "--server-side"])];

fn placement(daemon_set: &Value) -> Value {
    let spec = &daemon_set["spec"]["template"]["spec"];
    json!({"nodeSelector": spec["nodeSelector"], "tolerations": spec["tolerations"]})
}

fn new_image(manifest: &Value) -> Value {
    let containers = json!([{"name": "main", "image": "registry.example/app:2"}]);
    merged(manifest.clone(), json!({"spec": {"template": {"spec": {"containers": containers}}}}))
}

#[test]
fn what_the_owner_copies_into_the_manifest_outlasts_the_policy() {
    let usher = shared("ds-owned");
    let (plane, policy) = (usher.plane, policy_for("ds-owned", json!({"inject": onto("spare")})));
    let apply = |flags, manifest: &Value| {
        plane.kubectl(flags).args(["-f", "-"]).ok_with(&manifest.to_string());
        plane.api.get(&path_of(manifest))
    };
    usher.apply([&policy]);
    let manifests = WAYS.map(|(way, flags)| {
        let first = apply(flags, &workload("DaemonSet", "ds-owned", way, json!({})));
        let copied = workload("DaemonSet", "ds-owned", way, onto("spare"));
        assert_eq!(apply(flags, &copied)["metadata"]["generation"], 1, "{way}: a rollout started");
        (copied, first)
    });
    usher.delete([&policy]);
    for ((way, flags), (manifest, first)) in WAYS.into_iter().zip(manifests) {
        // A restart is no apply, so it must go by what the last apply claimed.
        plane.kubectl(&["-n", "ds-owned", "rollout", "restart", "daemonset", way]).ok();
        assert_eq!(placement(&plane.api.get(&path_of(&manifest))), onto("spare"), "{way}");
        let upgraded = apply(flags, &new_image(&manifest));
        assert_eq!(placement(&upgraded), onto("spare"), "{way}");
        assert!(!upgraded.to_string().contains("placement.usher"), "{upgraded}");
        // A rollback brings back a record from the time when the entries were usher's.
        let rollback = json!([{"op": "replace", "path": "/spec/template", "value": first["spec"]["template"]}]);
        let rolled_back = plane.api.patch(&path_of(&manifest), &rollback);
        assert_eq!(placement(&rolled_back), onto("spare"), "{way}");
    }
}

#[test]
fn ushers_entries_stay_ushers_beside_the_owners_and_through_a_second_call() {
    let usher = shared("ds-mixed");
    let (plane, policy) = (usher.plane, policy_for("ds-mixed", json!({"inject": onto("spare")})));
    // It changes every write, so that the API server calls usher a second time.
    let stamp = |daemon_set: &mut Value| {
        daemon_set["metadata"]["labels"]["stamp"] = fastrand::u32(..).to_string().into()
    };
    let _later = Mutator::start_with(plane, "z-stamp", "ds-mixed", stamp, |entry| {
        let rule = json!({"apiGroups": ["apps"], "resources": ["daemonsets"], "operations": ["CREATE", "UPDATE"]});
        entry["rules"][0] = merged(entry["rules"][0].take(), rule);
        entry["reinvocationPolicy"] = "Never".into();
    });
    eventually("the other webhook is called", || {
        plane.api.dry_run(&workload("DaemonSet", "ds-mixed", "probe", json!({}))).body["metadata"]["labels"].is_object()
    });
    usher.apply([&policy]);
    let own = json!({"nodeSelector": {"kubernetes.io/os": "linux"}, "tolerations": [{"key": "own", "operator": "Exists"}]});
    let manifests = WAYS.map(|(way, flags)| {
        let manifest = workload("DaemonSet", "ds-mixed", way, own.clone());
        for manifest in [&manifest, &manifest, &new_image(&manifest)] {
            plane.kubectl(flags).args(["-f", "-"]).ok_with(&manifest.to_string());
        }
        let more = json!([{"op": "add", "path": "/spec/template/spec/tolerations/-", "value": {"key": "more"}}]);
        let edited = plane.api.patch(&path_of(&manifest), &more);
        assert_eq!(edited["metadata"]["generation"], 3, "{way}");
        assert_eq!(edited["status"]["conditions"], Value::Null);
        manifest
    });
    usher.delete([&policy]);
    let expected =
        merged(own.clone(), json!({"tolerations": [own["tolerations"][0], {"key": "more"}]}));
    for ((way, _), manifest) in WAYS.into_iter().zip(manifests) {
        plane.kubectl(&["-n", "ds-mixed", "rollout", "restart", "daemonset", way]).ok();
        assert_eq!(placement(&plane.api.get(&path_of(&manifest))), expected, "{way}");
    }
}

#[test]
fn ushers_entries_stay_ushers_through_a_rollback_a_replace_and_new_annotations() {
    let usher = shared("ds-rewritten");
    let plane = usher.plane;
    let to_pool = |pool: &str| {
        let inject = merged(onto("spare"), json!({"nodeSelector": {"pool": pool}}));
        policy_for("ds-rewritten", json!({"inject": inject}))
    };
    let rollout = |verb, name| {
        plane.kubectl(&["-n", "ds-rewritten", "rollout", verb, "daemonset", name]).ok()
    };
    usher.apply([&to_pool("first")]);
    let names = ["undone", "replaced", "annotated"];
    let manifests = names.map(|name| workload("DaemonSet", "ds-rewritten", name, json!({})));
    for manifest in &manifests {
        plane.kubectl(&["apply", "-f", "-"]).ok_with(&manifest.to_string());
    }
    let [undone, replaced, annotated] = manifests.each_ref().map(path_of);

    // This is the patch that `kubectl rollout undo` sends.
    let earlier = plane.api.get(&undone)["spec"]["template"].take();
    usher.apply([&to_pool("second")]);
    rollout("restart", "undone");
    plane
        .api
        .patch(&undone, &json!([{"op": "replace", "path": "/spec/template", "value": earlier}]));

    let unversioned = json!({"metadata": {"resourceVersion": null, "managedFields": null}});
    let export = merged(new_image(&plane.api.get(&replaced)), unversioned);
    plane.kubectl(&["replace", "-f", "-"]).ok_with(&export.to_string());
    let annotations = "/spec/template/metadata/annotations";
    plane.api.patch(
        &annotated,
        &json!([{"op": "add", "path": annotations, "value": {"checksum": "1"}}]),
    );

    usher.delete([&to_pool("second")]);
    for (name, manifest) in names.into_iter().zip(&manifests) {
        rollout("restart", name);
        assert_eq!(placement(&plane.api.get(&path_of(manifest))), placement(manifest), "{name}");
    }
}

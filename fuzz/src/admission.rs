//! What must hold of the answers to any review.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::{apps, core};
use k8s_openapi::serde::Deserialize;
use serde_json::Value;
use usher::admission::{Hook, answer, parse};
use usher::placement::syntax::{key_error, value_error};
use usher::placement::{NodeSelectorTerm, Pod};
use usher::policy::PolicySet;

use crate::STATE;

/// The `response` from a hook, or `None` for a body that is no review.
pub fn respond(hook: Hook, body: &[u8], set: &PolicySet) -> Option<Value> {
    let review = parse(hook, body).ok()?;
    review.missing(set, &STATE);
    let reply = answer(hook, &review, set, &STATE).body;
    Some(serde_json::from_slice::<Value>(&reply).expect("the reply is JSON")["response"].take())
}

/// The patch applies, a second pass gives none, and `/validate` accepts a new pod that `/mutate` did.
pub fn check(review: &Value, set: &PolicySet) {
    let respond = |hook, review: &Value| respond(hook, review.to_string().as_bytes(), set);
    let Some(first) = respond(Hook::Mutate, review) else { return };
    let mut verdict = respond(Hook::Validate, review).expect("both hooks read the same reviews");
    assert!(verdict["patch"].is_null(), "/validate gave a patch");
    let request = &review["request"];
    assert_eq!([&first["uid"], &verdict["uid"]], [&request["uid"]; 2]);
    if first["allowed"] != true {
        assert!(first["patch"].is_null(), "a refusal has a patch");
        assert!(first["status"]["message"].is_string(), "a refusal has no message");
        return;
    }
    if !decodes(request) {
        return;
    }

    if let Some(patch) = patch_of(&first) {
        let mut patched = review.clone();
        if let Err(error) = json_patch::patch(&mut patched["request"]["object"], &patch) {
            panic!("{error}: {patch}");
        }
        let second = respond(Hook::Mutate, &patched).expect("the patched review is readable");
        assert!(second["allowed"] == true, "after {patch}\nthe second pass says {second}");
        if let Some(again) = patch_of(&second) {
            panic!("after {patch}\nthe second pass gives {again}");
        }
        verdict = respond(Hook::Validate, &patched).expect("the patched review is readable");
    }
    if request["kind"]["kind"] == "Pod" && request["operation"] == "CREATE" && is_valid(request) {
        assert!(verdict["allowed"] == true, "/mutate let it through, and /validate says {verdict}");
    }
}

fn patch_of(response: &Value) -> Option<json_patch::Patch> {
    let patch = BASE64_STANDARD.decode(response["patch"].as_str()?).expect("the patch is base64");
    Some(serde_json::from_slice(&patch).expect("the patch is a JSON Patch"))
}

/// The API server sends only objects that it has decoded, so never a list where a map belongs.
fn decodes(request: &Value) -> bool {
    match request["kind"]["kind"].as_str() {
        Some("DaemonSet") => apps::v1::DaemonSet::deserialize(&request["object"]).is_ok(),
        _ => core::v1::Pod::deserialize(&request["object"]).is_ok(),
    }
}

/// `/mutate` leaves invalid node constraints for the API server to refuse, before `/validate`.
fn is_valid(request: &Value) -> bool {
    let Ok(pod) = Pod::deserialize(&request["object"]) else { return true };
    let (node_selector, terms) = (&pod.spec.placement.node_selector, pod.spec.placement.terms());
    terms.is_none_or(|terms| !terms.is_empty() && terms.iter().all(NodeSelectorTerm::is_valid))
        && node_selector.iter().all(|(key, value)| key_error(key).or(value_error(value)).is_none())
}

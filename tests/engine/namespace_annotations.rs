//! `$(namespace.annotations.KEY)`, and keeping only the annotations that policies read.

use serde::Deserialize;
use serde_json::{Value, json};
use usher::admission::{Hook, parse};
use usher::state::Namespace;

use crate::support::*;

fn namespace(name: &str, annotations: Value) -> Namespace {
    Namespace::deserialize(json!({"metadata": {"name": name, "annotations": annotations}})).unwrap()
}

fn by_annotation(name: &str, key: &str) -> Value {
    policy(name, &format!("inject: {{nodeSelector: {{pool: '$(namespace.annotations.{key})'}}}}"))
}

#[test]
fn an_annotation_is_substituted_like_a_label() {
    let mut world = World::new([by_annotation("p", "Example.com/Pool")]);
    assert_says(&world.refusal(&pod("")), &["needs the annotations of namespace shop"]);
    let mut decide = |annotations| {
        world.state.insert_namespace(namespace("shop", annotations));
        world.mutate(&pod(""))
    };
    assert_eq!(
        decide(json!({"Example.com/Pool": "red"})).object["spec"]["nodeSelector"]["pool"],
        "red"
    );
    assert_eq!(decide(json!({"other": "red"})).allowed().patch, None);
    assert_says(
        &decide(json!({"Example.com/Pool": "a b"})).refusal(),
        &["policy p is invalid for namespace shop"],
    );
}

#[test]
fn a_namespace_keeps_only_what_its_own_policies_read() {
    let world = World::new([by_annotation("p", "a"), by_annotation("shop/p", "b")]);
    for (name, kept) in [("shop", "a=1,b=2"), ("other", "a=1")] {
        let mut known = namespace(name, json!({"a": "1", "b": "2", "c": "3"}));
        known.keep_annotations(world.set.annotation_keys());
        assert_eq!(known.kept_annotations.to_string(), kept);
    }
}

#[test]
fn a_namespace_that_was_cut_down_for_other_policies_is_fetched_and_never_guessed() {
    let mut known = namespace("shop", json!({"a": "1", "b": "2"}));
    known.keep_annotations(World::new([by_annotation("p", "a")]).set.annotation_keys());
    let review = parse(Hook::Mutate, review(&pod(""), None).to_string().as_bytes()).unwrap();
    for (key, is_kept) in [("a", true), ("b", false)] {
        let mut world = World::new([by_annotation("p", key)]);
        world.state.insert_namespace(known.clone());
        assert_eq!(review.missing(&world.set, &world.state).is_empty(), is_kept);
        assert_eq!(world.mutate(&pod("")).is_allowed(), is_kept);
    }
}

#[test]
fn a_long_annotation_cannot_be_multiplied() {
    let tolerations = vec![json!({"key": "k", "value": "$(namespace.annotations.a)"}); 500];
    let mut world =
        World::new([policy("shop/p", &format!("inject: {}", json!({"tolerations": tolerations})))]);
    world.state.insert_namespace(namespace("shop", json!({"a": "x".repeat(250_000)})));
    assert_says(&world.refusal(&pod("")), &["too long to work out"]);
}

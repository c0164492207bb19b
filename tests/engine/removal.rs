//! `remove.nodeLabels`, and the policies that go by what a pod chose for itself.

use serde::Deserialize;
use serde_json::{Value, json};
use usher::state::{Namespace, RuntimeClass};

use crate::support::*;

fn migration(more: &str) -> Value {
    let change = "remove: {nodeLabels: [group]}, inject: {nodeSelector: {pool: new}}";
    policy(
        "move",
        &format!("match: {{constrainsNodeLabels: {{group: 'old-*'}}}}, {change}, {more}"),
    )
}

#[test]
fn a_pod_moves_to_the_new_pool_and_back() {
    let world = World::new([migration("")]);
    let wishes = |list: &str| {
        let all = terms(list).as_array().unwrap().clone().into_iter();
        let all: Value = all.map(|term| json!({"weight": 1, "preference": term})).collect();
        format!("affinity: {{nodeAffinity: {{{PREFERRED}: {all}}}}}")
    };
    for (own, left) in [
        ("nodeSelector: {group: old-1}".to_owned(), String::new()),
        (requires("group In old-1 | zone In a"), String::new()),
        (requires("group In old-1, zone In a | zone In b"), requires("zone In a | zone In b")),
        (
            format!(
                "nodeSelector: {{group: old-1}}, {}",
                wishes("group In x | group In y, zone In a")
            ),
            wishes("zone In a"),
        ),
    ] {
        let placed = world.admit(&pod(&own));
        assert_eq!(placed["spec"], with(pod(&left), "spec: {nodeSelector: {pool: new}}")["spec"]);
        assert_eq!(world.update(&placed, &pod(&own)).object["spec"], placed["spec"]);
        assert_eq!(World::new([]).admit(&placed), pod(&own));
    }
}

#[test]
fn a_policy_that_gives_way_removes_nothing() {
    let own = pod("nodeSelector: {group: old-1, pool: own}");
    assert_eq!(World::new([migration("onConflict: Skip")]).admit(&own), own);
    let higher = policy("higher", "priority: 1, inject: {nodeSelector: {pool: own}}");
    assert_eq!(World::new([migration(""), higher]).admit(&own), own);
    let agent = workload("DaemonSet", &pod("nodeSelector: {group: old-1}"));
    assert_eq!(World::new([migration("onConflict: Skip")]).admit(&agent), agent);
}

#[test]
fn what_the_api_server_would_put_back_is_not_removed() {
    let mut world = World::new([policy("p", "remove: {nodeLabels: [class, namespace, own]}")]);
    let class = yaml("{metadata: {name: c}, scheduling: {nodeSelector: {class: a}}}");
    world.state.insert_runtime_class(RuntimeClass::deserialize(class).unwrap());
    let namespace =
        yaml("{metadata: {name: shop, annotations: {openshift.io/node-selector: namespace=a}}}");
    world.state.insert_namespace(Namespace::deserialize(namespace).unwrap());
    let placed =
        world.admit(&pod("runtimeClassName: c, nodeSelector: {class: a, namespace: a, own: a}"));
    assert_eq!(placed["spec"]["nodeSelector"], json!({"class": "a", "namespace": "a"}));
}

#[test]
fn validate_accepts_what_such_a_policy_outranked_and_nothing_else() {
    let general = policy("general", "inject: {nodeSelector: {pool: general}}");
    let world = World::new([migration("priority: 1"), general]);
    let placed = world.admit(&pod("nodeSelector: {group: old-1}"));
    assert_eq!(placed["spec"]["nodeSelector"], json!({"pool": "new"}));
    assert_says(
        &world.validate(&pod("nodeSelector: {pool: other}")).refusal(),
        &["policy general"],
    );
    assert_says(&world.validate(&pod("")).refusal(), &["policy general"]);
}

#[test]
fn a_daemon_sets_pod_follows_what_its_template_chose() {
    let default =
        "exclude: [{constrainsNodeLabels: {pool: '*'}}], inject: {nodeSelector: {pool: general}}";
    let world = World::new([policy("p", default)]);
    assert_eq!(world.mutate(&workload("DaemonSet", &pod(&requires("pool In gpu")))).patch, None);
    let mut request = review(&daemon_pod(pod(&requires("@ In gpu-1"))), None);
    request["request"]["userInfo"]["username"] = "system:kube-controller-manager".into();
    assert_eq!(world.send(usher::admission::Hook::Mutate, &request).allowed().patch, None);
}

#[test]
fn only_a_cluster_policy_may_remove() {
    assert_says(
        &errors("shop/p", "remove: {nodeLabels: [a]}"),
        &["spec.remove", "only in a ClusterUsherPolicy"],
    );
    assert_says(
        &errors("p", "remove: {nodeLabels: ['a/*']}"),
        &["spec.remove.nodeLabels[0]", "not a valid key"],
    );
}

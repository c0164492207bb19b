//! Keeping outsiders off reserved nodes.

use serde_json::Value;

use crate::support::*;

const WILDCARD: &str = "tolerations: [{operator: Exists}]";

fn reserves(name: &str, reserve: &str) -> Value {
    policy(name, &format!("match: {{namespaces: [{name}]}}, reserve: {{{reserve}}}"))
}

const TAINT: &str = "{key: pool, value: red, effect: NoSchedule}";
const BOTH: &str = "label: pool=red, taint: 'pool=red:NoSchedule'";

fn world(policies: impl IntoIterator<Item = Value>) -> World {
    let world = World::new(policies).node("plain", "", "");
    world.node("marked", "pool: red, kubernetes.io/hostname: marked", TAINT)
}

fn partly_marked(policies: impl IntoIterator<Item = Value>) -> World {
    world(policies).node("labelled", "pool: red", "").node("tainted", "", TAINT)
}

#[test]
fn an_outsider_that_could_get_there_is_fenced_off() {
    let both = "label: pool=red, taint: 'pool=red:NoSchedule'";
    for (reserve, spec, expected) in [
        ("label: pool=red", "", terms("pool NotIn red")),
        ("label: pool", "", terms("pool DoesNotExist")),
        ("label: pool=red", "nodeSelector: {pool: blue}", Value::Null),
        (both, "", Value::Null),
        (
            both,
            "tolerations: [{key: pool, value: blue}, {key: pool, operator: Exists, effect: NoExecute}]",
            Value::Null,
        ),
        (both, WILDCARD, terms("pool NotIn red")),
        (both, "tolerations: [{key: pool, operator: Gt, value: '1'}]", terms("pool NotIn red")),
        (both, "nodeName: unknown", terms("pool NotIn red")),
        (both, "nodeName: plain, tolerations: [{operator: Exists}]", Value::Null),
    ] {
        let world = world([reserves("red", reserve)]);
        assert_eq!(*terms_of(&world.admit(&pod(spec))["spec"]), expected, "{reserve} on {spec}");
        assert_eq!(world.mutate(&pod(spec)).warnings().contains("policy red"), !expected.is_null());
        assert_eq!(world.validate(&pod(spec)).is_allowed(), expected.is_null());
    }
}

#[test]
fn an_outsider_with_no_other_way_is_refused() {
    let (taint, both) =
        ("taint: 'pool=red:NoSchedule'", "label: pool=red, taint: 'pool=red:NoSchedule'");
    for (reserve, spec, part) in [
        (taint, WILDCARD.into(), "toleration *"),
        (taint, "nodeName: unknown".into(), "unknown node"),
        ("taint: 'pool:NoSchedule'", "tolerations: [{key: pool, value: any}]".into(), "pool=any"),
        ("label: pool", "nodeSelector: {pool: blue}".into(), "requirements on pool"),
        (both, format!("{WILDCARD}, nodeSelector: {{pool: red}}"), "Remove that toleration"),
        (both, "nodeName: labelled".into(), "nodeName, labelled"),
        (both, "nodeName: tainted".into(), "nodeName, tainted"),
        (both, requires("@ In tainted"), "matchFields"),
        (both, "nodeSelector: {pool: red}".into(), "allow no other nodes"),
        (both, requires("pool In red, zone In a | pool In red"), "allow no other nodes"),
        (both, "nodeSelector: {kubernetes.io/hostname: marked}".into(), "one of them, marked"),
        (both, WILDCARD.into(), "onto tainted, which has their taint but not the matching label"),
    ] {
        let names_one =
            part.contains("labelled") || part.contains("tainted") || spec.contains("tainted");
        let policies = [reserves("red", reserve)];
        let world = if names_one { partly_marked(policies) } else { world(policies) };
        for response in [world.mutate(&pod(&spec)), world.validate(&pod(&spec))] {
            assert_says(&response.refusal(), &["policy red", part, "alsoAllow"]);
        }
    }
}

#[test]
fn pins_are_judged_term_by_term() {
    let own = pod(&format!(
        "{WILDCARD}, {}",
        requires("@ In marked | @ In plain | @ In unknown | zone In a")
    ));
    let placed =
        world([reserves("red", "label: pool=red, taint: 'pool=red:NoSchedule'")]).admit(&own);
    assert_eq!(
        *terms_of(&placed["spec"]),
        terms("@ In plain | pool NotIn red, @ In unknown | zone In a, pool NotIn red")
    );
}

#[test]
fn insiders_are_matched_allowed_sharing_or_system() {
    let shared = [
        reserves("red", "label: pool=red, alsoAllow: [{namespaces: [guest]}]"),
        reserves("pink", "label: pool=red"),
    ];
    let trial = with(reserves("trial", "label: pool=red"), "spec: {mode: Audit}");
    let world = world(shared.into_iter().chain([trial]));
    for (namespace, inside) in
        [("red", true), ("pink", true), ("guest", true), ("kube-system", true), ("trial", false)]
    {
        assert_eq!(
            world.mutate(&in_namespace(namespace, pod("nodeName: marked"))).is_allowed(),
            inside,
            "{namespace}"
        );
    }
}

#[test]
fn many_reservations_of_one_key_share_a_requirement() {
    let world = world(["a", "b", "c"].map(|name| {
        reserves(name, &format!("label: pool={name}, taint: 'pool={name}:NoSchedule'"))
    }));
    assert_eq!(
        *terms_of(&world.admit(&in_namespace("b", pod(WILDCARD)))["spec"]),
        terms("pool NotIn a c")
    );
}

#[test]
fn a_tenant_is_an_insider_for_its_own_value_only() {
    let tenants = |policy| {
        let world = World::new([policy])
            .namespace("shop", "tenant: arm64")
            .namespace("free", "")
            .namespace("monitoring", "");
        let taint = |value| format!("{{key: tenant, value: {value}, effect: NoSchedule}}");
        world.node("own", "tenant: arm64", &taint("arm64")).node(
            "other",
            "tenant: blue",
            &taint("blue"),
        )
    };
    let pinning = tenants(ready("tenant-pools"));
    assert_eq!(pinning.admit(&pod(WILDCARD))["spec"]["nodeSelector"]["tenant"], "arm64");
    assert_eq!(
        *terms_of(&pinning.admit(&in_namespace("free", pod(WILDCARD)))["spec"]),
        terms("tenant DoesNotExist")
    );

    let reserving = tenants(with(ready("tenant-pools"), "spec: {inject: {nodeSelector: null}}"));
    assert_eq!(*terms_of(&reserving.admit(&pod(""))["spec"]), Value::Null);
    assert_eq!(
        *terms_of(&reserving.admit(&pod(WILDCARD))["spec"]),
        terms("tenant DoesNotExist | tenant In arm64")
    );
    reserving.admit(&pod("nodeName: own"));
    reserving.refusal(&pod("nodeName: other"));
    reserving.admit(&in_namespace("monitoring", pod("nodeName: other")));
}

#[test]
fn a_node_with_one_tenants_label_and_anothers_taint_is_open_to_neither() {
    let world = World::new([with(ready("tenant-pools"), "spec: {inject: {nodeSelector: null}}")])
        .namespace("shop", "tenant: a")
        .namespace("new", "tenant: b")
        .namespace("free", "")
        .node("handed-over", "tenant: b", "{key: tenant, value: a, effect: NoSchedule}");
    assert_says(&world.refusal(&in_namespace("new", pod(WILDCARD))), &["handed-over"]);
    world.admit(&in_namespace("new", pod("")));
    assert_eq!(
        *terms_of(&world.admit(&pod(""))["spec"]),
        terms("tenant DoesNotExist | tenant In a")
    );
    let outsider = world.admit(&in_namespace("free", pod(WILDCARD)));
    assert_eq!(*terms_of(&outsider["spec"]), terms("tenant DoesNotExist"));
}

#[test]
fn a_pod_pinned_by_hostname_to_an_ordinary_node_may_tolerate_a_reserved_taint() {
    let world = World::new([reserves("red", "taint: 'pool=red:NoSchedule'")])
        .node("plain", "kubernetes.io/hostname: plain", "")
        .node("red", "kubernetes.io/hostname: red", TAINT);
    let on = |name| pod(&format!("{WILDCARD}, nodeSelector: {{kubernetes.io/hostname: {name}}}"));
    assert_eq!(world.admit(&on("plain")), on("plain"));
    world.refusal(&on("red"));
    world.refusal(&on("unknown"));
}

#[test]
fn an_added_in_is_seen_by_policies_that_select_on_it() {
    let by_arch = policy("arch", "reserve: {label: kubernetes.io/arch=$(namespace.name)}");
    assert_eq!(
        World::new([by_arch]).admit(&in_namespace("arm64", pod("")))["spec"]["tolerations"][0]["value"],
        "arm64"
    );
}

#[test]
fn a_namespaced_policy_opens_no_reservation() {
    let world = world([
        reserves("red", "taint: 'pool=red:NoSchedule'"),
        policy("shop/mine", &format!("inject: {{{WILDCARD}}}")),
    ]);
    assert_says(&world.refusal(&pod("")), &["policy red", "policy shop/mine adds"]);
}

#[test]
fn while_a_node_has_the_label_alone_every_outsider_is_kept_off_by_it() {
    let mut world = world([reserves("red", BOTH)]).node("new", "pool: red", "");
    assert_eq!(*terms_of(&world.admit(&pod(""))["spec"]), terms("pool NotIn red"));
    world.validate(&pod("")).refusal();
    world = world.node("new", "pool: red", TAINT);
    assert_eq!(world.mutate(&pod("")).patch, None);
}

#[test]
fn while_a_node_has_the_taint_alone_a_daemon_set_excludes_it_by_name() {
    let world = world([reserves("red", BOTH)]).node("new", "", TAINT);
    let placed = world.admit(&workload("DaemonSet", &pod(WILDCARD)));
    assert_eq!(
        *terms_of(&placed["spec"]["template"]["spec"]),
        terms("pool NotIn red, @ NotIn new")
    );
    assert_eq!(world.mutate(&pod("")).patch, None);
}

#[test]
fn pools_that_share_a_taint_do_not_claim_each_others_nodes() {
    let of =
        |name: &str| reserves(name, &format!("label: pool={name}, taint: 'dedicated:NoSchedule'"));
    let world = World::new([of("a"), of("b")]).node(
        "a-1",
        "pool: a",
        "{key: dedicated, effect: NoSchedule}",
    );
    world.admit(&in_namespace("a", pod(WILDCARD)));
    world.admit(&in_namespace("a", pod("nodeName: a-1")));
    world.refusal(&in_namespace("b", pod("nodeName: a-1")));
}

#[test]
fn a_pod_confined_to_several_reserved_pools_is_refused() {
    let world = world(["a", "b"].map(|name| {
        reserves(name, &format!("label: pool={name}, taint: 'pool={name}:NoSchedule'"))
    }));
    world.refusal(&pod(&requires("pool In a b")));
    world.refusal(&pod(&format!(
        "tolerations: [{{key: pool, value: a}}], {}",
        requires("pool In a b")
    )));
    world.admit(&pod(&requires("pool In a b c")));
}

#[test]
fn policies_that_reserve_one_label_share_a_pool_though_only_one_names_the_taint() {
    let world = world([reserves("red", BOTH), reserves("pink", "label: pool=red")]);
    let asks = pod(&format!("{WILDCARD}, nodeSelector: {{pool: red}}"));
    for namespace in ["red", "pink"] {
        world.admit(&in_namespace(namespace, asks.clone()));
    }
    world.refusal(&asks);
    assert_eq!(world.mutate(&pod("")).patch, None);
}

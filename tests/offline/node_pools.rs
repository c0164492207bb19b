//! NodePools in `usher check`, `usher test` and `usher mutate`, and the spot guide in `usher drift`.

use crate::support::{Run, policy, run_in};

/// A NodePool with these fields in its template.
fn node_pool(name: &str, template: &str) -> String {
    let header = "---\napiVersion: karpenter.sh/v1\nkind: NodePool";
    format!("{header}\nmetadata: {{name: {name}}}\nspec: {{template: {{{template}}}}}\n")
}

fn requiring(term: &str) -> String {
    let required = format!(
        "requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{{term}}}]}}"
    );
    format!("inject: {{affinity: {{nodeAffinity: {{{required}}}}}}}")
}

#[test]
fn check_warns_of_a_policy_that_gets_in_karpenters_way() {
    let not_in = |key: &str| {
        requiring(&format!("matchExpressions: [{{key: {key}, operator: NotIn, values: [a]}}]"))
    };
    let reserving = |label: &str| format!("reserve: {{label: {label}}}");
    let (silent, labelled) =
        (&node_pool("general", ""), &node_pool("b", "metadata: {labels: {pool: b}}"));
    let node = "---\napiVersion: v1\nkind: Node\nmetadata: {name: n1, labels: {karpenter.sh/nodepool: web}}\n";
    let (ignores, random) =
        ("Karpenter ignores such pods", "NodePool general does not set that label");
    for (spec, beside, expected) in [
        (reserving("kubernetes.io/hostname=node-7"), "", ignores),
        (reserving("karpenter.sh/registered"), "", ignores),
        (not_in("kubernetes.io/hostname"), "", ignores),
        (
            requiring("matchFields: [{key: metadata.name, operator: NotIn, values: [a]}]"),
            "",
            ignores,
        ),
        ("inject: {nodeSelector: {karpenter.k8s.aws/ec2nodeclass: a}}".into(), "", ignores),
        ("inject: {nodeSelector: {karpenter.sh/capacity-type: SPOT}}".into(), "", ignores),
        ("inject: {nodeSelector: {karpenter.k8s.aws/instance-family: m7g}}".into(), "", ""),
        (reserving("pool=a"), silent, random),
        (not_in("pool"), silent, random),
        (reserving("pool=a"), node, "NodePool web does not set"),
        (reserving("pool=a"), labelled, ""),
        (reserving("pool=a"), "", ""),
        (reserving("pool"), silent, ""),
        (reserving("karpenter.sh/nodepool=a"), silent, ""),
        (
            reserving("pool=a"),
            &node_pool("b", "metadata: {labels: {pool: b}}, spec: {tains: []}"),
            "did you mean `taints`",
        ),
    ] {
        let file = policy("p", &format!("match: {{namespaces: [shop]}}, {spec}")) + beside;
        let Run { code, stdout, stderr } = run_in(&[("p.yaml", &file)], "check --strict p.yaml");
        let warnings = usize::from(!expected.is_empty());
        assert!(stdout.contains(&format!(" {warnings} warning")), "{spec}: {stderr}");
        assert!(code as usize == warnings && stderr.contains(expected), "{spec}: {stderr}");
    }
}

fn test(pools: &str, case: &str) -> Run {
    let arm = policy(
        "arm",
        "match: {namespaces: [shop]}, inject: {nodeSelector: {kubernetes.io/arch: arm64}}",
    );
    let suite = format!(
        "apiVersion: placement.usher/v1alpha1\nkind: UsherTest\npolicies: [p.yaml]\ncases:\n- {{name: a, {case}}}\n"
    );
    run_in(&[("p.yaml", &(arm + pools)), ("t.yaml", &suite)], "test t.yaml")
}

#[test]
fn a_case_can_expect_the_pools_that_may_launch() {
    let only = |arch| {
        format!("requirements: [{{key: kubernetes.io/arch, operator: In, values: [{arch}]}}]")
    };
    let taint = "taints: [{key: kubernetes.io/arch, value: arm64, effect: NoSchedule}]";
    let pools = node_pool("x86", &format!("spec: {{{}}}", only("amd64")))
        + &node_pool("arm", &format!("spec: {{{}, {taint}}}", only("arm64")));
    let daemon = "manifest: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {template: {spec: {}}}}";
    for (case, right, wrong) in [
        ("namespace: shop, podSpec: {}", "[arm]", "[arm, x86]"),
        ("podSpec: {}", "[x86]", "[]"),
        ("podSpec: {resourceClaims: [{name: gpu}]}", "[]", "[x86]"),
        (daemon, "[]", "[x86]"),
    ] {
        let expecting = |names| test(&pools, &format!("{case}, expect: {{nodePools: {names}}}"));
        let (passed, failed) = (expecting(right), expecting(wrong));
        assert_eq!((passed.code, failed.code), (0, 1), "{case}: {passed:?} {failed:?}");
        assert!(failed.stdout.contains("- x86"), "{}", failed.stdout);
    }
    let expecting =
        |pools, names| test(pools, &format!("podSpec: {{}}, expect: {{nodePools: {names}}}"));
    expecting(&pools, "[gpu]").stopped(2, &["t.yaml:5", "no NodePool named gpu"]);
    expecting("", "[]").stopped(2, &["t.yaml:5", "no NodePool"]);
    let invalid = node_pool("a", "spec: {requirements: 3}");
    expecting(&invalid, "[a]").stopped(2, &["p.yaml:10", "spec.template.spec.requirements"]);
}

#[test]
fn mutate_passes_on_a_node_pool_with_a_placeholder() {
    let pool = node_pool("a", "spec: {requirements: $REQUIREMENTS}");
    let items = run_in(&[("m.yaml", &pool)], "mutate -f m.yaml -o json").items();
    assert_eq!(items[0]["spec"]["template"]["spec"]["requirements"], "$REQUIREMENTS");
}

#[test]
fn drift_judges_each_replica_of_the_spot_guide_by_its_own_number() {
    let policies = include_str!("../../docs/examples/spot/first-replicas.yaml");
    let node = |name| {
        let metadata = format!("{{name: {name}, labels: {{karpenter.sh/capacity-type: {name}}}}}");
        format!("---\n{{apiVersion: v1, kind: Node, metadata: {metadata}}}\n")
    };
    let set = "apiVersion: apps/v1, kind: StatefulSet";
    let replica = |(index, node): (usize, &str)| {
        format!(
            "---\n{{apiVersion: v1, kind: Pod, spec: {{nodeName: {node}}}, metadata: {{name: db-{index}, \
             namespace: search, labels: {{apps.kubernetes.io/pod-index: '{index}'}}, \
             ownerReferences: [{{{set}, name: db, controller: true}}]}}}}\n"
        )
    };
    for (nodes, misplaced) in [
        (["on-demand", "on-demand", "spot"], None),
        (["on-demand", "spot", "spot"], Some("db-1 on spot")),
        (["on-demand", "on-demand", "on-demand"], Some("db-2 on on-demand")),
    ] {
        let cluster =
            format!("{policies}---\n{{{set}, metadata: {{name: db, namespace: search}}}}\n")
                + &["on-demand", "spot"].map(node).concat()
                + &String::from_iter(nodes.into_iter().enumerate().map(replica));
        let run = run_in(&[("c.yaml", &cluster)], "drift --snapshot c.yaml");
        assert_eq!(run.code, i32::from(misplaced.is_some()), "{run:?}");
        assert!(
            misplaced.is_none_or(|pod| run.stdout.contains(pod) && run.stdout.contains("1 of 3"))
        );
    }
}

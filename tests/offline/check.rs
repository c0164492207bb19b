//! `usher check`, and so the loading of policies that every command shares.

use crate::support::{Run, pin, policy, run_in};

fn check(policies: &str) -> Run {
    run_in(&[("p.yaml", policies)], "check p.yaml")
}

/// The warnings of valid policies, without their excerpts.
fn warnings(policies: &[String]) -> Vec<String> {
    let run = check(&policies.concat());
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stderr
        .lines()
        .filter_map(|line| line.strip_prefix("warning: "))
        .map(str::to_owned)
        .collect()
}

#[track_caller]
fn assert_warns(policies: &[String], of: &str) {
    let warnings = warnings(policies);
    assert!(warnings.len() == 1 && warnings[0].contains(of), "{warnings:?}");
}

fn pinning(name: &str, pool: &str, rest: &str) -> String {
    policy(name, &format!("inject: {{nodeSelector: {{pool: {pool}}}}}, {rest}"))
}

#[test]
fn every_error_comes_at_once_with_its_line() {
    let typos = "apiVersion: placement.usher/v1alpha1\nkind: ClusterUsherPolicy\nmetadata: {name: a}\n\
        spec:\n  mdoe: Audit\n  match:\n    namespace: [x]\n  inject:\n    nodeSelector:\n      gpu: yes\n";
    let files =
        [("d/a.yaml", typos), ("d/b.yaml", "a: [\n"), ("d/c.yaml", &pin()), ("d/d.yaml", &pin())];
    run_in(&files, "check d").stopped(
        2,
        &[
            "d/a.yaml:5: spec.mdoe: unknown field; did you mean `mode`?\n    5 |   mdoe: Audit\n",
            "d/a.yaml:7: spec.match.namespace: unknown field",
            "d/a.yaml:10: spec.inject.nodeSelector.gpu: must be a string",
            "d/b.yaml:1: invalid YAML",
            "d/d.yaml:4: ClusterUsherPolicy pin is defined twice: here and at d/c.yaml:4",
        ],
    );
}

#[test]
fn nothing_that_was_meant_as_a_policy_is_passed_over() {
    let service = "apiVersion: v1\nkind: Service\n";
    for (text, said) in [
        (pin().replace("ClusterUsherPolicy", "ClusterUsherPolcy"), "p.yaml:3: kind"),
        (pin().replace("ClusterUsherPolicy", "Placement"), "p.yaml:3: kind"),
        (pin().replace("placement.usher", "usher.io"), "p.yaml:2: apiVersion"),
        (pin().replace("kind", "Kind").replace("apiV", "ApiV"), "p.yaml:2: ApiVersion"),
        (pin() + service, "p.yaml:7: the key `kind` is given twice"),
        ("- a\n".into(), "p.yaml:1: not a Kubernetes object"),
        (service.into(), "no policy"),
    ] {
        check(&text).stopped(2, &[said]);
    }
    assert_eq!(check(&format!("{service}{}", pin())).stdout, "1 valid policy, 0 warnings\n");
}

#[test]
fn two_namespaces_of_one_name_must_agree() {
    let shop = |env| {
        format!(
            "---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: shop, labels: {{env: {env}}}}}\n"
        )
    };
    assert_eq!(check(&(pin() + &shop("dev") + &shop("dev"))).code, 0);
    check(&(shop("dev") + &shop("prod")))
        .stopped(2, &["p.yaml:8: Namespace shop differs from the one at p.yaml:4"]);
}

#[test]
fn policies_that_can_tie_and_clash_are_warned_of() {
    let shop = || {
        pinning("a", "a", "match: {namespaces: ['shop-*'], podSelector: {matchLabels: {app: web}}}")
    };
    for rest in [
        "match: {allPods: true}",
        "match: {namespaces: [shop-1]}",
        "match: {namespaces: ['*-dev']}",
    ] {
        assert_warns(
            &[shop(), pinning("b", "b", rest)],
            "p.yaml:10: policy b needs nodes with pool=b, and policy a needs nodes with pool=a",
        );
    }
    for (pool, rest) in [
        ("a", "match: {allPods: true}"),
        ("b", "match: {allPods: true}, priority: 1"),
        ("b", "match: {allPods: true}, onConflict: Skip"),
        ("b", "match: {allPods: true}, exclude: [{namespaces: ['shop*']}]"),
        ("b", "match: {namespaces: ['bank-*']}"),
        ("b", "match: {podSelector: {matchLabels: {app: db}}}"),
        ("b", "match: {podSelector: {matchExpressions: [{key: app, operator: DoesNotExist}]}}"),
    ] {
        assert_eq!(warnings(&[shop(), pinning("b", pool, rest)]), [""; 0], "{rest}");
    }
    let own = || pinning("own", "$(namespace.name)", "match: {allPods: true}");
    assert_eq!(warnings(&[own(), pinning("b", "b", "match: {namespaces: [b]}")]), [""; 0]);
    assert_warns(&[own(), pinning("b", "b", "match: {namespaces: [c]}")], "pool=$(namespace.name)");
}

#[test]
fn a_toleration_that_nothing_steers_toward_is_warned_of() {
    let tolerating = |matcher| {
        policy(
            "t",
            &format!(
                "match: {matcher}, inject: {{tolerations: [{{key: pool, operator: Exists}}]}}"
            ),
        )
    };
    assert_warns(&[tolerating("{allPods: true}")], "no policy sends them to those nodes");
    assert_eq!(warnings(&[tolerating("{allPods: true}"), pin()]), [""; 0]);
    assert_eq!(warnings(&[tolerating("{requests: [nvidia.com/gpu]}")]), [""; 0]);
}

#[test]
fn a_reservation_that_anyone_can_claim_is_warned_of() {
    let reserving = |matcher: &str, more: &str| {
        [policy("r", &format!("match: {matcher}, reserve: {{label: pool=a{more}}}"))]
    };
    assert_warns(&reserving("{serviceAccounts: [db]}", ""), "any pod's author can");
    assert_warns(&reserving("{namespaces: ['*']}", ""), "any pod's author can");
    assert_warns(
        &reserving("{namespaces: [a]}", ", alsoAllow: [{workloadKinds: [DaemonSet]}]"),
        "any pod's author can",
    );
    assert_eq!(warnings(&reserving("{namespaces: [a], serviceAccounts: [db]}", "")), [""; 0]);
}

#[test]
fn a_pinned_system_namespace_is_warned_of_and_strict_makes_that_a_finding() {
    let pinned = pinning("a", "a", "match: {namespaces: [kube-system]}");
    assert_eq!(run_in(&[("p.yaml", &pinned)], "check p.yaml --strict").code, 1);
    assert_eq!(
        run_in(&[("p.yaml", &pinned)], "check p.yaml --strict --system-namespaces x").code,
        0
    );
    assert_warns(&[pinned], "restricts the nodes of kube-system, which is a system namespace");
    assert_warns(&[pinning("a", "a", "match: {namespaces: ['openshift-*']}")], "never matches");
}

#[test]
fn an_entry_that_can_match_no_pod_is_warned_of() {
    for (rest, cause) in [
        ("match: {namespaces: [Shop]}", "no namespace"),
        ("match: {workloadKinds: [CronJob]}", "kind `Job`"),
        ("match: {workloadKinds: [Deployments]}", "`Deployment`"),
    ] {
        assert_warns(&[pinning("a", "red", rest)], cause);
    }
}

#[test]
fn a_reservation_that_names_only_a_taint_is_warned_of() {
    let reserving = |marks| [policy("r", &format!("match: {{namespaces: [a]}}, reserve: {marks}"))];
    assert_warns(
        &reserving("{taint: 'gpu:NoSchedule'}"),
        "tainted gpu:NoSchedule, but names no label",
    );
    assert_eq!(warnings(&reserving("{label: gpu, taint: 'gpu:NoSchedule'}")), [""; 0]);
}

#[test]
fn a_policy_that_shares_a_pool_must_tolerate_the_taint_that_another_names() {
    let member = |name: &str, tolerations: &str, taint: &str| {
        let inject = format!("inject: {{nodeSelector: {{pool: x}}, tolerations: [{tolerations}]}}");
        let inject = inject.replace(", tolerations: []", "");
        let reserve = format!("reserve: {{label: pool=x{taint}}}");
        policy(name, &format!("match: {{namespaces: [{name}]}}, {inject}, {reserve}"))
    };
    let toleration = "{key: pool, value: 'x'}";
    let first = || member("a", toleration, ", taint: 'pool=x:NoSchedule'");
    assert_eq!(warnings(&[first(), member("b", toleration, "")]), [""; 0]);
    for (tolerations, taint) in
        [("", ""), ("{key: pool, value: z}", ""), ("", ", taint: 'other:NoExecute'")]
    {
        let warnings = warnings(&[first(), member("b", tolerations, taint)]);
        let expected = "policy b shares the nodes labelled pool=x with policy a";
        assert!(warnings.iter().any(|warning| warning.contains(expected)), "{warnings:?}");
    }
    let for_all = format!("match: {{allPods: true}}, inject: {{tolerations: [{toleration}]}}");
    assert_eq!(warnings(&[first(), member("b", "", ""), policy("t", &for_all)]), [""; 0]);
}

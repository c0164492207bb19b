//! `usher test`.

use std::path::Path;

use crate::support::{ROOT, Run, folder_of, pin, run, run_in, usher};

/// Its first case is on line 6.
fn suite(cases: &[&str]) -> String {
    let cases: String = cases.iter().map(|case| format!("- {{{case}}}\n")).collect();
    format!(
        "apiVersion: placement.usher/v1alpha1\nkind: UsherTest\npolicies: [../p.yaml]\n\
         nodes: [{{name: a, labels: {{pool: a}}}}, {{name: b, labels: {{pool: a}}, taints: ['x:NoSchedule']}}]\n\
         cases:\n{cases}"
    )
}

fn test(text: &str) -> Run {
    let pod = "apiVersion: v1\nkind: Pod\nspec: {}\n";
    run_in(&[("p.yaml", &pin()), ("t/t.yaml", text), ("t/pod.yaml", pod)], "test .")
}

#[test]
fn each_ready_policy_has_cases_and_they_pass() {
    let run = run(usher().args(["test", "manifests/policies"]));
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    for entry in Path::new(ROOT).join("manifests/policies").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(
            !name.ends_with(".yaml") || run.stdout.contains(&format!("tests/{name}")),
            "{name} has no test"
        );
    }
}

#[test]
fn the_policies_written_after_other_tools_do_what_they_say() {
    // docs/coming-from.md gives these numbers.
    for (folder, count) in [("full", 25), ("partial", 5)] {
        let folder = format!("tests/fixtures/intents/{folder}");
        let run = run(usher().args(["test", &folder]));
        assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
        assert_eq!(run.stdout.lines().filter(|line| line.starts_with(&folder)).count(), count);
    }
}

#[test]
fn each_kind_of_expectation_can_pass_and_fail() {
    let refused = "podSpec: {nodeSelector: {pool: b}}";
    for (subject, right, wrong, shown) in [
        ("manifest: pod.yaml", "outcome: Changed", "outcome: Unchanged", "Changed, not Unchanged"),
        ("podSpec: {}", "nodes: [a]", "nodes: []", "+- a"),
        (
            "podSpec: {}",
            "placement: {nodeSelector: {pool: a}}",
            "placement: {nodeSelector: {pool: b}}",
            "-  pool: b",
        ),
        (
            "podSpec: {}",
            "placement: {tolerations: []}",
            "placement: {nodeSelector: {}}",
            "+  pool: a",
        ),
        (refused, "outcome: Refused", "nodes: []", "refused"),
        (refused, "outcome: Refused, message: pool=a", "outcome: Refused, message: gpu", "-- gpu"),
    ] {
        let [right, wrong] =
            [right, wrong].map(|expect| format!("name: c, {subject}, expect: {{{expect}}}"));
        let run = test(&suite(&[&right, &wrong]));
        assert_eq!(run.code, 1, "{run:?}");
        for text in ["  ok    c\n  FAIL  c (line 7)\n", shown, "1 passed, 1 failed"] {
            assert!(run.stdout.contains(text), "no {text} in {}", run.stdout);
        }
    }
}

#[test]
fn a_test_that_would_check_nothing_is_an_error() {
    let good = suite(&["name: c, podSpec: {}, expect: {outcome: Changed}"]);
    for (from, to, said) in [
        ("outcome: Changed", "", "t.yaml:6: cases[0].expect: is empty"),
        ("outcome", "outcom", "did you mean `outcome`?"),
        ("outcome: Changed", "nodes: ", "t.yaml:6: cases[0].expect.nodes"),
        ("outcome: Changed", "nodes: [z]", "no node named z"),
        ("outcome: Changed", "placement: {nodeSelecter: {}}", "did you mean `nodeSelector`?"),
        ("outcome: Changed", "outcome: Refused, nodes: [a]", "a refused pod has no"),
        ("outcome: Changed", "message: ''", "is empty"),
        ("podSpec: {}", "manifest: {apiVersion: v1, kind: Service}", "holds no pods"),
        (
            "podSpec: {}",
            "manifest: absent.yaml",
            "t.yaml:6: case `c`: ./t/absent.yaml: No such file",
        ),
        ("../p.yaml", "absent.yaml", "t.yaml:3: policies: ./t/absent.yaml: No such file"),
        (
            "podSpec: {}",
            "podSpec: {nodeSelecter: {a: b}}",
            "t.yaml:6: podSpec.nodeSelecter: unknown field; did you mean `nodeSelector`?",
        ),
        ("podSpec: {}", "podSpec: {spec: {}}", "podSpec.spec: unknown field"),
        ("podSpec: {}", "podSpec: {tolerations: [{efect: x}]}", "tolerations[0].efect: unknown"),
        ("podSpec: {}", "podSpec: {affinity: {nodeAffinity: {required: {}}}}", "required: unknown"),
        ("podSpec: {}", "podSpec: {containers: [{resources: {limit: {}}}]}", "mean `limits`?"),
        (
            "podSpec: {}",
            "manifest: {apiVersion: v1, kind: Pod, spec: {toleration: []}}",
            "t.yaml:6: spec.toleration: unknown field",
        ),
        ("podSpec: {}, ", "", "either `manifest` or `podSpec`"),
        ("../p.yaml", "pod.yaml", "t.yaml:3: the entries of `policies` hold no policy"),
        ("x:NoSchedule", "x", "t.yaml:4: nodes[1].taints[0]: a taint must end"),
        ("UsherTest", "Test", "t.yaml:2: kind"),
    ] {
        test(&good.replace(from, to)).stopped(2, &[said]);
    }
    test("").stopped(2, &["no UsherTest"]);
}

#[test]
fn junit_holds_each_case_with_its_text_escaped() {
    let cases = [
        r#"name: "<a> & \"b\"\e", podSpec: {}, expect: {nodes: [a]}"#,
        "name: c, podSpec: {}, expect: {nodes: [b]}",
    ];
    let folder = folder_of(&[("p.yaml", &pin()), ("t/t.yaml", &suite(&cases))]);
    assert_eq!(run(usher().current_dir(&folder).args(["test", "t", "--junit", "r.xml"])).code, 1);
    let xml = std::fs::read_to_string(folder.path().join("r.xml")).unwrap();
    for text in [
        r#"<testsuite name="t/t.yaml" tests="2" failures="1">"#,
        r#"<testcase name="&lt;a&gt; &amp; &quot;b&quot;\u{1b}" classname="t/t.yaml" file="t/t.yaml" line="6"></testcase>"#,
        "-- b\n+- a\n</failure>",
    ] {
        assert!(xml.contains(text), "no {text} in {xml}");
    }
}

#[test]
fn bad_input_replaces_the_last_runs_junit_report() {
    let text = suite(&["name: c, manifest: nope.yaml, expect: {nodes: [a]}"]);
    let folder = folder_of(&[("p.yaml", &pin()), ("t/t.yaml", &text), ("r.xml", "all passed")]);
    run(usher().current_dir(&folder).args(["test", "t", "--junit", "r.xml"])).stopped(2, &[]);
    let xml = std::fs::read_to_string(folder.path().join("r.xml")).unwrap();
    assert!(xml.contains(r#"errors="1""#) && xml.contains("t/t.yaml:6: case `c`"), "{xml}");
}

#[test]
fn extra_system_namespaces_add_to_a_tests_own_list() {
    let test = "apiVersion: placement.usher/v1alpha1\nkind: UsherTest\npolicies: [pin.yaml]\n\
        systemNamespaces: [infra]\n\
        cases: [{name: a, namespace: agents, podSpec: {}, expect: {outcome: Unchanged}}]\n";
    let files = [("t.yaml", test), ("pin.yaml", &pin())];
    assert_eq!(run_in(&files, "test t.yaml").code, 1);
    assert_eq!(run_in(&files, "test t.yaml --extra-system-namespaces agents").code, 0);
}

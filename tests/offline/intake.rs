//! `mutate`, `test` and `explain -f` see the same things in the same manifest.

use crate::support::{ROOT, Run, pin, policy, run_in};

/// Runs `mutate`, `explain -f`, and a test that has the manifest by path and one that has it inline.
/// The manifest is a List of these objects, and the tests expect no node selector.
fn each_command(policies: &str, objects: &str) -> [Run; 4] {
    let manifest = format!("{{apiVersion: v1, kind: List, items: [{objects}]}}");
    let test = |manifest: &str| {
        format!(
            "{{apiVersion: placement.usher/v1alpha1, kind: UsherTest, policies: [p.yaml], cases: \
             [{{name: c, manifest: {manifest}, expect: {{placement: {{nodeSelector: {{}}}}}}}}]}}"
        )
    };
    let (by_path, inline) = (test("m.yaml"), test(&manifest));
    let cluster = std::fs::read_to_string(format!("{ROOT}/docs/examples/explain/cluster.yaml"));
    let files = [
        ("p.yaml", policies),
        ("m.yaml", &manifest),
        ("path.yaml", &by_path),
        ("inline.yaml", &inline),
        ("c.yaml", &cluster.unwrap()),
    ];
    [
        "mutate -p p.yaml -f m.yaml -n shop",
        "explain -p p.yaml -f m.yaml -n shop --snapshot c.yaml",
        "test path.yaml",
        "test inline.yaml",
    ]
    .map(|words| run_in(&files, words))
}

fn no_match() -> String {
    policy("p", "match: {images: [none]}, inject: {nodeSelector: {pool: a}}")
}

fn pod(spec: &str) -> String {
    format!("{{apiVersion: v1, kind: Pod, metadata: {{name: p}}, spec: {{{spec}}}}}")
}

fn deployment(spec: &str) -> String {
    format!("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: d}}, spec: {{{spec}}}}}")
}

#[test]
fn every_command_reports_the_same_mistakes() {
    let (typo, bad, fine) = ([0, 0, 2, 2], [2; 4], pod(""));
    let template = "template: {spec: {containers: [{name: a}]}}";
    let custom = |spec: &str| {
        format!(
            "{{apiVersion: a.example/v1, kind: A, spec: {{t: {{spec: {{containers: [{{}}], {spec}}}}}}}}}"
        )
    };
    let memory =
        |amount| pod(&format!("containers: [{{resources: {{limits: {{memory: '{amount}'}}}}}}]"));
    for (object, codes, said) in [
        (pod("affinity: {nodeAfinity: {}}"), typo, "did you mean `nodeAffinity`?"),
        (
            pod("containers: [{resources: {request: {}}}]"),
            typo,
            "containers[0].resources.request: unknown",
        ),
        (pod("tolerations: [{operator: exists}]"), typo, "operator: unknown value; did you mean `Exists`?"),
        (custom("tolerations: [{key: a, effect: Noschedule}]"), typo, "did you mean `NoSchedule`?"),
        (pod("tolerations: [{key: a, operator: Is}]"), typo, "use one of Equal, Exists, Gt, Lt"),
        (
            pod("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: in, values: [b]}]}]}}}"),
            [0, 1, 2, 2],
            "did you mean `In`?",
        ),
        ("{apiVersion: a.example, kind: Thing}".into(), bad, "`a.example` has no version"),
        (deployment(template).replace("v1", "v1beta2"), [0; 4], "serves Deployment only as apps/v1"),
        (
            "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, spec: {nodesets: [{}]}}".into(),
            [0; 4],
            "`spec.nodeSets[*]` leads to no map",
        ),
        (pod("fromTheFuture: 1"), typo, "spec.fromTheFuture: unknown field"),
        (custom("toleration: []"), typo, "spec.t.spec.toleration: unknown field; did you mean"),
        (custom("affinity: {nodeAfinity: {}}"), typo, "did you mean `nodeAffinity`?"),
        (deployment(&format!("nodeSelector: {{}}, {template}")), typo, "move it into the pod spec"),
        (deployment(&template.replace("template", "tempalte")), typo, "did you mean `template`?"),
        (memory("1GB"), [0, 2, 2, 2], "limits.memory: the value is not a quantity"),
        (memory("${MEMORY}"), [0, 2, 0, 0], "limits.memory: the value is not a quantity"),
        (deployment(template).replace("apps/v1", "v1"), bad, "v1 has no kind `Deployment`"),
        (deployment(template).replace("apps/v1", "apps"), bad, "apps has no kind `Deployment`"),
        (deployment(template).replace("apps/", "batch/"), bad, "batch/v1 has no kind"),
        (deployment("template: {spec: [{}]}"), bad, "spec.template.spec: expected a map"),
        (custom("tolerations: 3"), bad, "spec.t.spec.tolerations"),
        ("{metadata: {name: x}}".into(), bad, "not a Kubernetes object"),
        ("{apiVersion: v1, kind: Namespace, metadata: {labels: 3}}".into(), bad, "metadata.labels"),
        (pod("").replace("name: p", "namespace: Shop"), [0; 4], "not a valid namespace name"),
        (pod("").replace("name: p", "namespace: 1"), bad, "metadata.namespace"),
        (
            pod("tolerations: [{tolerationSeconds: a}]"),
            bad,
            "spec.tolerations[0].tolerationSeconds",
        ),
        (pod("hostname: a, hostname: b"), [0, 0, 0, 2], "the key `hostname` is given twice"),
        ("{apiVersion: a.example/v1, kind: Thing}".into(), [0; 4], "Thing (a.example/v1)"),
    ] {
        for (run, code) in each_command(&no_match(), &format!("{object}, {fine}")).iter().zip(codes)
        {
            assert!(run.code == code && run.stderr.contains(said), "{object}: {run:?}");
        }
    }
}

#[test]
fn a_mistake_in_a_cluster_object_is_reported_among_the_policies_and_among_the_manifests() {
    let typo = [0, 0, 2, 2];
    for (kind, rest, codes, said) in [
        ("RuntimeClass", "metadata: {name: x}", [2; 4], "has the apiVersion node.k8s.io/v1"),
        ("Node", "metadata: {name: x}, spec: {taint: []}", typo, "did you mean `taints`?"),
        ("Namespace", "metadata: {name: x, lables: {}}", typo, "did you mean `labels`?"),
    ] {
        let object = format!("{{apiVersion: v1, kind: {kind}, {rest}}}");
        let policies = format!("{}---\n{object}", no_match());
        let among_manifests = each_command(&no_match(), &format!("{object}, {}", pod("")));
        for runs in [each_command(&policies, &pod("")), among_manifests] {
            for (run, code) in runs.iter().zip(codes) {
                assert!(run.code == code && run.stderr.contains(said), "{object}: {run:?}");
            }
        }
        let check = run_in(&[("p.yaml", &policies)], "check --strict p.yaml");
        assert!(check.code != 0 && check.stderr.contains(said), "{check:?}");
    }
}

#[test]
fn new_fields_and_an_operators_own_are_no_typos() {
    let objects = format!(
        "{}, {{apiVersion: a.example/v1, kind: A, spec: {{t: {{spec: {{containers: [{{}}], nodeSets: 1}}}}}}}}",
        pod("schedulingGroup: {podGroupName: g}, hostnameOverride: a")
    );
    for run in each_command(&no_match(), &objects) {
        assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    }
}

#[test]
fn a_namespace_counts_wherever_it_stands_among_the_manifests() {
    let by_label = pin().replace("allPods: true", "namespaceSelector: {matchLabels: {team: red}}");
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: new, labels: {team: red}}}";
    let pod = pod("").replace("name: p", "name: p, namespace: new");
    for run in each_command(&by_label, &format!("{pod}, {namespace}")) {
        assert!(run.stdout.contains("pool: a") || run.stdout.contains("pool=a"), "{run:?}");
    }
}

#[test]
fn a_runtime_class_counts_among_the_policies_and_among_the_manifests() {
    let class = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, \
        handler: h, scheduling: {nodeSelector: {pool: b}}}";
    let pod = pod("runtimeClassName: sandbox");
    let among_policies = each_command(&format!("{}---\n{class}", pin()), &pod);
    for run in among_policies.iter().chain(&each_command(&pin(), &format!("{pod}, {class}"))) {
        let said = format!("{}{}", run.stdout, run.stderr);
        assert!(run.code == 1 && said.contains("refused") && said.contains("pool=b"), "{run:?}");
    }
}

#[test]
fn policies_see_what_a_runtime_class_adds_and_the_manifest_does_not_get_it() {
    let class = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: arm}, handler: h, \
        scheduling: {nodeSelector: {kubernetes.io/arch: arm64}, tolerations: [{key: own, operator: Exists}]}}";
    let files = [("p.yaml", class), ("m.yaml", &pod("runtimeClassName: arm"))];
    let spec =
        run_in(&files, "mutate -p p.yaml -f m.yaml -o json").items().remove(0)["spec"].take();
    assert_eq!(spec.get("nodeSelector"), None);
    let keys: Vec<_> = spec["tolerations"].as_array().unwrap().iter().map(|t| &t["key"]).collect();
    assert_eq!(keys, ["kubernetes.io/arch"]);
}

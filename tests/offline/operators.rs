//! `usher mutate` on the resources of the operators that have built-in layouts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Run, pin, policy, run_in};

const RESOURCES: &str = include_str!("../fixtures/operators.yaml");
const TOLERATE: &str = "tolerations: [{key: mark, operator: Exists, effect: NoSchedule}]";
const NODE_AFFINITY: &str = "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
    {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [a]}]}]}}";
const ONE_PER_NODE: &str = "podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
    [{topologyKey: kubernetes.io/hostname}]}";

fn mutate(policies: &str, manifests: &str) -> Run {
    run_in(
        &[("p.yaml", policies), ("m.yaml", manifests)],
        "mutate -p p.yaml -f m.yaml -n ns -o json",
    )
}

fn inject(fields: &str) -> String {
    policy("p", &format!("match: {{allPods: true}}, inject: {{{fields}}}"))
}

/// The fixture's first resource of each of these kinds.
fn resources(kinds: &[&str]) -> String {
    let of =
        |kind| RESOURCES.split("---\n").find(|text| text.contains(&format!("\nkind: {kind}\n")));
    kinds.iter().map(|kind| format!("---\n{}", of(kind).unwrap())).collect()
}

fn spec(policies: &str, manifests: &str) -> Value {
    mutate(policies, manifests).items().pop().unwrap()["spec"].take()
}

/// The paths of the maps below `value` that have the toleration `mark`.
fn marked(value: &Value, path: &str) -> BTreeSet<String> {
    let keyed = value.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child));
    let items = value.as_array().into_iter().flatten().enumerate();
    let children = keyed.chain(items.map(|(index, item)| (index.to_string(), item)));
    let mut found: BTreeSet<_> =
        children.flat_map(|(key, child)| marked(child, &format!("{path}/{key}"))).collect();
    if value["tolerations"].as_array().is_some_and(|all| all.iter().any(|t| t["key"] == "mark")) {
        found.insert(path.strip_prefix("./").unwrap_or(path).to_owned());
    }
    found
}

#[test]
fn every_set_of_pods_is_placed_once() {
    let policies = inject(&format!("{TOLERATE}, nodeSelector: {{pool: a}}"));
    let run = mutate(&policies, RESOURCES);
    assert_eq!(run.stderr, "");
    for object in run.items() {
        let expected = object["metadata"]["annotations"]["placed-at"].as_str().unwrap();
        let expected = expected.split(' ').map(str::to_owned).collect();
        assert_eq!(marked(&object["spec"], "."), expected, "{}", object["kind"]);
    }
    assert_eq!(mutate(&policies, &run.stdout).items(), run.items());
}

#[test]
fn what_no_policy_changes_comes_out_as_it_was_typed() {
    assert_eq!(run_in(&[("m.yaml", RESOURCES)], "mutate -f m.yaml").stdout, RESOURCES);
}

#[test]
fn policies_match_the_workloads_and_labels_that_the_pods_will_have() {
    let template = "{spec: {containers: [{name: a, image: a}]}}";
    let custom = |version: &str, kind: &str, spec: String| {
        format!("{{apiVersion: {version}, kind: {kind}, metadata: {{name: x}}, spec: {spec}}}")
    };
    let plain = |version, kind| custom(version, kind, format!("{{template: {template}}}"));
    let job = format!("{{jobTargetRef: {{template: {template}}}}}");
    let jobs =
        format!("{{replicatedJobs: [{{name: w, template: {{spec: {{template: {template}}}}}}}]}}");
    let labels = |pair| format!("podSelector: {{matchLabels: {{{pair}}}}}");
    let owner = |kind, name| format!("workloadKinds: [{kind}], workloadNames: ['{name}']");
    for (manifest, matcher, count) in [
        (custom("keda.sh/v1alpha1", "ScaledJob", job.clone()), owner("Job", "x-*"), 1),
        (custom("keda.sh/v1alpha1", "ScaledJob", job), labels("scaledjob.keda.sh/name: x"), 1),
        (custom("jobset.x-k8s.io/v1alpha2", "JobSet", jobs), owner("Job", "x-w-*"), 1),
        (plain("argoproj.io/v1alpha1", "Rollout"), owner("Rollout", "x"), 1),
        (plain("kubeflow.org/v1", "Notebook"), owner("StatefulSet", "x"), 1),
        (plain("serving.knative.dev/v1", "Service"), owner("Deployment", "x-*"), 1),
        (plain("apps.openshift.io/v1", "DeploymentConfig"), labels("deploymentconfig: x"), 1),
        (resources(&["Elasticsearch"]), owner("StatefulSet", "search-es-plain"), 1),
        (resources(&["Elasticsearch"]), labels("tier: data"), 1),
        (resources(&["Beat"]), owner("DaemonSet", "search-beat-filebeat"), 1),
        (resources(&["Kafka"]), owner("Deployment", "events-*"), 3),
        (resources(&["Kafka", "KafkaNodePool"]), owner("StrimziPodSet", "events-pool"), 1),
        (resources(&["Prometheus"]), owner("StatefulSet", "prometheus-watch"), 1),
        (resources(&["PrometheusAgent"]), owner("StatefulSet", "*"), 0),
        (resources(&["Cluster"]), labels("cnpg.io/cluster: orders"), 1),
        (resources(&["SparkApplication"]), labels("spark-role: executor"), 1),
        (resources(&["SparkApplication"]), "images: [spark]".into(), 2),
        (resources(&["FlinkDeployment"]), labels("component: taskmanager"), 1),
        (resources(&["Workflow"]), "images: [git]".into(), 1),
        // The operator adds a container of its own, whose image is not on the list.
        (resources(&["Workflow"]), "allImages: [git]".into(), 0),
        (resources(&["PipelineRun"]), "serviceAccounts: [linter]".into(), 1),
    ] {
        let policies = policy("p", &format!("match: {{{matcher}}}, inject: {{{TOLERATE}}}"));
        assert_eq!(marked(&spec(&policies, &manifest), ".").len(), count, "{matcher}\n{manifest}");
    }
}

#[test]
fn elasticsearch_keeps_its_default_anti_affinity() {
    let manifest = resources(&["Elasticsearch"]);
    let pod = |policies: &str, manifest: &str| {
        spec(policies, manifest)["nodeSets"][2]["podTemplate"]["spec"].take()
    };
    assert_eq!(pod(&pin(), &manifest), json!({"nodeSelector": {"pool": "a"}}));

    let policies = inject(&format!("affinity: {{{NODE_AFFINITY}}}"));
    let selector = json!({"matchLabels": {"elasticsearch.k8s.elastic.co/cluster-name": "search"}});
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": selector});
    let preferred = json!([{"weight": 100, "podAffinityTerm": term}]);
    assert_eq!(
        pod(&policies, &manifest)["affinity"]["podAntiAffinity"],
        json!({"preferredDuringSchedulingIgnoredDuringExecution": preferred})
    );
    let opted_out = manifest.replace("plain,", "plain, podTemplate: {spec: {affinity: {}}},");
    assert_eq!(pod(&policies, &opted_out)["affinity"]["podAntiAffinity"], Value::Null);
}

#[test]
fn a_node_pool_keeps_the_template_that_it_had_from_its_kafka() {
    for kinds in [["Kafka", "KafkaNodePool"], ["KafkaNodePool", "Kafka"]] {
        let items =
            mutate(&inject(&format!("affinity: {{{ONE_PER_NODE}}}")), &resources(&kinds)).items();
        let pool = items.iter().find(|item| item["kind"] == "KafkaNodePool").unwrap();
        let pod = &pool["spec"]["template"]["pod"];
        assert_eq!(pod["priorityClassName"], "brokers");
        assert_eq!(pod["metadata"]["labels"], json!({"tier": "data"}));
        assert!(pod["affinity"].to_string().contains(r#""app.kubernetes.io/instance":"events""#));
    }
    let alone = mutate(&pin(), &resources(&["KafkaNodePool"]));
    assert!(alone.items()[0]["spec"]["template"]["pod"]["affinity"].is_object());
    assert!(alone.stderr.contains("Kafka events is not among the manifests"), "{alone:?}");
}

#[test]
fn cloudnativepg_gets_each_field_under_its_own_name() {
    let fields =
        format!("nodeSelector: {{disk: ssd}}, affinity: {{{NODE_AFFINITY}, {ONE_PER_NODE}}}");
    let placed = spec(&inject(&fields), &resources(&["Cluster"]));
    let keys: Vec<_> = placed["affinity"].as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["podAntiAffinityType", "nodeSelector", "nodeAffinity", "additionalPodAntiAffinity"]
    );
    assert_eq!(spec(&pin(), &resources(&["Pooler"]))["template"]["spec"]["containers"], json!([]));

    let with = |field| resources(&["Cluster"]).replace("podAntiAffinityType: required", field);
    mutate(&pin(), &with("nodeSelector: {pool: b}")).stopped(1, &["Cluster/orders: refused"]);
    mutate(&pin(), &with("tolerations: 3")).stopped(2, &["m.yaml:5: spec.affinity.tolerations"]);
}

#[test]
fn anti_affinity_between_pods_with_an_unknown_owner_is_not_guessed() {
    let policies = inject(&format!("affinity: {{{ONE_PER_NODE}}}"));
    mutate(&policies, &resources(&["SparkApplication"])).stopped(1, &["at spec.executor"]);
    let rollout = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: \
        {template: {metadata: {labels: {tier: web}}, spec: {containers: [{name: a}]}}}}";
    let affinity = spec(&policies, rollout)["template"]["spec"]["affinity"].to_string();
    assert!(affinity.contains(r#"{"matchLabels":{"tier":"web"}}"#), "{affinity}");
}

#[test]
fn spark_never_gets_a_node_selector_at_two_levels() {
    let placed = spec(&pin(), &resources(&["ScheduledSparkApplication"]))["template"].take();
    assert_eq!(placed["nodeSelector"], json!({"disk": "ssd"}));
    for role in ["driver", "executor"] {
        assert_eq!(placed[role]["nodeSelector"], Value::Null);
        assert!(placed[role]["affinity"].to_string().contains("pool"));
    }
    let in_template = resources(&["SparkApplication"])
        .replace("{containers:", "{nodeSelector: {pool: b}, containers:");
    mutate(&pin(), &in_template).stopped(1, &["at spec.executor: refused"]);
}

#[test]
fn flinks_lists_keep_the_shared_items_at_their_indexes() {
    let placed = spec(&inject(TOLERATE), &resources(&["FlinkDeployment"]));
    let tolerations = &placed["taskManager"]["podTemplate"]["spec"]["tolerations"];
    assert_eq!([&tolerations[0]["key"], &tolerations[1]["key"]], ["shared", "mark"]);
}

#[test]
fn a_template_that_cannot_shed_what_it_inherits_is_an_error() {
    let policies = policy(
        "p",
        "match: {allPods: true}, exclude: [{images: [git]}], inject: {nodeSelector: {pool: a}}",
    );
    mutate(&policies, &resources(&["Workflow"]))
        .stopped(1, &["at spec.templates.0: these pods inherit a `nodeSelector`"]);
}

#[test]
fn a_field_that_the_resource_lacks_is_named() {
    let policies = inject("schedulerName: other");
    let postgres = "{apiVersion: postgres-operator.crunchydata.com/v1, kind: PostgresCluster, spec: {instances: [{}]}}";
    let run = mutate(&policies, postgres);
    assert_eq!(run.items()[0]["spec"], json!({"instances": [{}]}));
    assert!(run.stderr.contains("`schedulerName` is left out"), "{run:?}");
}

#[test]
fn a_value_in_the_way_of_a_site_is_not_overwritten() {
    let kibana = resources(&["Kibana"]).replace("version: 9.0.0", "podTemplate: later");
    mutate(&pin(), &kibana).stopped(2, &["m.yaml:5: spec.podTemplate: expected a map"]);
}

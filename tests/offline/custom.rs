//! `usher mutate` on custom resources.

use serde_json::{Value, json};

use crate::support::{Run, pin, policy, run_in};

fn mutate(policies: &str, version: &str, kind: &str, spec: Value) -> Run {
    let object =
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, "spec": spec});
    let files = [("p.yaml", policies), ("m.json", &object.to_string())];
    run_in(&files, "mutate -p p.yaml -f m.json -o json")
}

fn placed(policies: &str, version: &str, kind: &str, spec: Value) -> Value {
    let run = mutate(policies, version, kind, spec);
    assert_eq!(run.stderr, "");
    let once = run.items().remove(0)["spec"].take();
    assert_eq!(mutate(policies, version, kind, once.clone()).items()[0]["spec"], once);
    once
}

fn affinity(keys: &[&str]) -> Value {
    let all: Value =
        keys.iter().map(|key| json!({"key": key, "operator": "In", "values": ["a"]})).collect();
    let required = json!({"nodeSelectorTerms": [{"matchExpressions": all}]});
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}})
}

fn template() -> Value {
    json!({"spec": {"containers": [{"name": "a", "image": "cas"}]}})
}

#[test]
fn a_pod_template_is_found_by_its_shape() {
    let spec = json!({"head": template(), "tasks": [{"template": template()}]});
    let spec = placed(&pin(), "batch.volcano.sh/v1alpha1", "Job", spec);
    for at in ["/head", "/tasks/0/template"] {
        assert_eq!(spec.pointer(at).unwrap()["spec"]["nodeSelector"], json!({"pool": "a"}));
    }
}

#[test]
fn what_only_looks_like_a_template_is_left_alone() {
    let spec = json!({"pattern": template()});
    for (version, kind) in [("kyverno.io/v1", "ClusterPolicy"), ("apps/v1", "ControllerRevision")] {
        assert_eq!(placed(&pin(), version, kind, spec.clone()), spec);
    }
}

#[test]
fn postgres_is_placed_wherever_it_runs_pods() {
    let postgres =
        |spec| placed(&pin(), "postgres-operator.crunchydata.com/v1", "PostgresCluster", spec);
    let site = json!({"affinity": affinity(&["pool"])});
    let volumes = json!({"temp": {}});
    assert_eq!(
        postgres(json!({"instances": [{}, {"volumes": volumes}], "backups": {"pgbackrest": {}}})),
        json!({
            "instances": [site, {"volumes": volumes, "affinity": site["affinity"]}],
            "backups": {"pgbackrest": {"repoHost": site, "jobs": site}},
        })
    );
    let optional = |site: &Value| {
        json!({
            "backups": {"pgbackrest": {"repoHost": site, "jobs": site, "restore": site}},
            "dataSource": {"pgbackrest": site, "postgresCluster": site},
            "proxy": {"pgBouncer": site},
            "userInterface": {"pgAdmin": site},
        })
    };
    assert_eq!(postgres(optional(&json!({}))), optional(&site));
    assert_eq!(postgres(json!({"instances": [{}]})), json!({"instances": [site]}));
}

#[test]
fn cas_additions_are_placed_as_laid_over_the_template() {
    let by_image = policy("cas", "match: {images: [cas]}, inject: {nodeSelector: {pool: a}}");
    let mut controller = template();
    controller["spec"]["affinity"] = affinity(&["disk"]);
    let spec = json!({
        "controllerTemplate": controller,
        "controllerTemplateAdditions": {"spec": {"hostname": "cas"}},
        "workerTemplateAdditions": {"spec": {"tolerations": [{"key": "worker"}]}},
    });
    let spec = placed(&by_image, "viya.sas.com/v1alpha1", "CASDeployment", spec);
    let both = affinity(&["disk", "pool"]);
    assert_eq!(spec["controllerTemplate"]["spec"]["affinity"], both);
    assert_eq!(spec["controllerTemplateAdditions"], json!({"spec": {"hostname": "cas"}}));
    let worker = json!({"spec": {"tolerations": [{"key": "worker"}], "affinity": both}});
    assert_eq!(spec["workerTemplateAdditions"], worker);
}

#[test]
fn opendistro_gets_a_template_and_its_namesake_does_not() {
    let spec = placed(&pin(), "opendistro.sas.com/v1alpha1", "OpenDistroCluster", json!({}));
    assert_eq!(spec["template"]["spec"], json!({"affinity": affinity(&["pool"])}));
    let namesake = mutate(&pin(), "example.com/v1", "OpenDistroCluster", json!({}));
    assert_eq!(namesake.items()[0]["spec"], json!({}));
}

#[test]
fn the_annotation_goes_only_where_there_is_metadata() {
    let mut labelled = template();
    labelled["metadata"] = json!({"labels": {"app": "a"}});
    let spec = json!({"bare": template(), "labelled": labelled});
    // The group ends in `.k8s.io`, and is not Kubernetes' own.
    let spec = placed(&pin(), "example.k8s.io/v1", "Runner", spec);
    assert_eq!(spec["bare"]["spec"]["nodeSelector"], json!({"pool": "a"}));
    assert_eq!(spec["bare"].get("metadata"), None);
    assert_eq!(spec["labelled"]["metadata"]["annotations"]["placement.usher/policies"], "pin");
}

#[test]
fn custom_kinds_without_pods_are_named_in_one_line() {
    let objects = [
        ("a.example/v1", "Rule", json!({"nodeSelector": {"matchLabels": {"a": "b"}}})),
        ("a.example/v1", "Rule", json!({"affinity": {"cookie": "a"}})),
        ("b.example/v1", "Route", json!({})),
        ("kueue.x-k8s.io/v1beta1", "ResourceFlavor", json!({"tolerations": [{"key": "a"}]})),
        ("networking.k8s.io/v1", "Ingress", json!({})),
    ];
    let objects = objects.map(|(version, kind, spec)| {
        json!({"apiVersion": version, "kind": kind, "spec": spec}).to_string()
    });
    let run =
        run_in(&[("p.yaml", &pin()), ("m.json", &objects.concat())], "mutate -p p.yaml -f m.json");
    assert_eq!((run.code, run.stderr.lines().count()), (0, 1), "{run:?}");
    assert!(run.stderr.ends_with(": Route (b.example/v1) and Rule (a.example/v1)\n"), "{run:?}");
}

#[test]
fn a_layout_can_name_the_workload_and_labels_of_the_pods() {
    let matcher =
        "workloadKinds: [StatefulSet], workloadNames: [x-db], podSelector: {matchLabels: {db: x}}";
    let policies = pin().replace("allPods: true", matcher)
        + &SPARK.replace(
            "sites",
            "labels: {db: $(name)}, workload: {kind: StatefulSet, name: $(name)-db}, sites",
        );
    let spec = placed(&policies, "spark.io/v1", "App", json!({"driver": {}}));
    assert_eq!(spec, json!({"driver": {"nodeSelector": {"pool": "a"}}}));
}

#[test]
fn an_unknown_layout_is_named_until_the_user_describes_it() {
    let spec = json!({"pools": {"hot": {"nodeSelector": {"disk": "ssd"}}}});
    let said = "m.json:1: Store/x: usher knows no layout for spec.pools.hot.nodeSelector";
    mutate(&pin(), "example.com/v1", "Store", spec.clone()).stopped(1, &[said, "covers"]);
    let uncovered = mutate("", "example.com/v1", "Store", spec.clone());
    assert_eq!(uncovered.items()[0]["spec"], spec);
    assert!(uncovered.stderr.contains(&format!("warning: {said}")), "{uncovered:?}");

    let layout = |path: &str| {
        let header = "---\napiVersion: placement.usher/v1alpha1\nkind: UsherLayout";
        format!(
            "{}{header}\nspec: {{group: example.com, kind: Store, sites: [{{path: '{path}'}}]}}",
            pin()
        )
    };
    let known = placed(&layout("spec.pools[*]"), "example.com/v1", "Store", spec.clone());
    assert_eq!(known["pools"]["hot"], json!({"nodeSelector": {"disk": "ssd", "pool": "a"}}));
    mutate(&layout("spec.pools[0]"), "example.com/v1", "Store", spec)
        .stopped(2, &["p.yaml:9: a path is"]);
}

const SPARK: &str = "---\napiVersion: placement.usher/v1alpha1\nkind: UsherLayout\n\
    spec: {group: spark.io, kind: App, sites: [{path: 'spec.driver'}]}\n";

fn spark(from: &str, to: &str, driver: Value) -> Run {
    let policies = pin() + &SPARK.replace(from, to);
    mutate(&policies, "spark.io/v1", "App", json!({"image": "spark", "driver": driver}))
}

#[test]
fn a_layout_that_cannot_be_meant_is_an_error() {
    for (from, to, said) in [
        ("spec.driver", "$.spec.driver", "p.yaml:9: a path is"),
        ("spec.driver", "/spec/driver", "p.yaml:9: a path is"),
        ("spec.driver", ".spec.driver", "p.yaml:9: a path is"),
        ("'}", "', make: a/b}", "p.yaml:9: a path is"),
        ("spark.io", "spark.io/v1", "p.yaml:9: a group has no version"),
        ("sites", "labels: {a: $(nmae)}, sites", "p.yaml:9: the only placeholder"),
        ("'}", "', inherits: [spec]}", "inherits: unknown field"),
        ("UsherLayout", "Layout", "p.yaml:8: kind"),
        ("placement.usher/v1alpha1", "usher/v1", "p.yaml:7: apiVersion"),
        ("App", "apps.spark.io", "p.yaml:9: a kind is one word"),
        ("spark.io, kind: App", "batch, kind: Job", "p.yaml:9: a built-in kind"),
    ] {
        spark(from, to, json!({})).stopped(2, &[said]);
    }
    for driver in [json!({"cores": 1, "gpu": {}}), json!({"labels": {"a": "b"}})] {
        spark("driver", "driver[*]", driver).stopped(2, &["App/x", "leave out the `[*]`"]);
    }
}

#[test]
fn a_layouts_path_that_finds_no_map_is_pointed_out() {
    for (from, to, path) in [
        ("driver", "drivr", "spec.drivr"),
        ("driver", "image", "spec.image"),
        ("'}", "', extends: spec.base}", "spec.base"),
    ] {
        let run = spark(from, to, json!({}));
        assert_eq!(run.items()[0]["spec"]["driver"], json!({}));
        let said = format!("warning: m.json:1: the layout's `{path}` leads to no map");
        assert!(run.stderr.contains(&said), "{run:?}");
    }
    assert_eq!(spark("", "", json!({})).stderr, "");
}

#[test]
fn check_counts_layouts() {
    let run = run_in(&[("l.yaml", SPARK)], "check l.yaml");
    assert_eq!(run.stdout, "0 valid policies, 1 valid layout, 0 warnings\n");
}

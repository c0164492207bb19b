//! usher's own webhook entries: what they leave out, and how they fare beside Helm and other replicas.

mod soundness;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use serde_json::{Value, json};
use usher::policy::{PolicySet, Settings, compile};
use usher::registration::{ClusterFacts, Registration};
use usher::state::State;

use crate::harness::{
    Api, ControlPlane, IMAGE, Run, STATIC, Usher, cluster_policy, eventually, items, merged, node,
    path_of, pod, repository, text,
};

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
const CONFIGURATIONS: [&str; 3] = [
    "mutatingwebhookconfigurations/usher",
    "mutatingwebhookconfigurations/zzzz-usher",
    "validatingwebhookconfigurations/usher",
];

fn configurations(api: &Api) -> [Value; 3] {
    CONFIGURATIONS.map(|path| api.get(&format!("{ADMISSION}/{path}")))
}

fn generations(api: &Api) -> [i64; 3] {
    configurations(api).map(|it| it["metadata"]["generation"].as_i64().unwrap())
}

fn gpu_policy() -> Value {
    cluster_policy(
        "gpu",
        json!({
            "match": {"namespaces": ["ml"]},
            "inject": {"nodeSelector": {"pool": "gpu"}, "tolerations": [{"key": "pool", "value": "gpu"}]},
            "reserve": {"label": "pool=gpu", "taint": "pool=gpu:NoSchedule"},
        }),
    )
}

fn outsider() -> Value {
    pod("shop", "outsider", json!({"nodeName": "gpu"}))
}

fn gpu_cluster() -> ControlPlane {
    let plane = ControlPlane::builder().api_only().start();
    plane.api.create(&node("gpu", &["pool=gpu"], &["pool=gpu:NoSchedule"]));
    ["ml", "shop"].into_iter().for_each(|name| plane.api.create_namespace(name, &[]));
    plane
}

fn wait_until_active(api: &Api, policy: &Value, status: &str) {
    eventually(&format!("Active is {status}"), || {
        let found = api.get(&path_of(policy))["status"]["conditions"][1].clone();
        if found["status"] == status { Ok(()) } else { Err(found) }
    });
}

/// Waits until the entries no longer name the harness's markers, which is their last change.
fn settle(usher: &Usher) {
    usher.sync();
    eventually("the markers are gone", || {
        !json!(configurations(&usher.plane.api)).to_string().contains("harness-marker")
    });
}

#[test]
fn with_usher_down_only_pods_that_a_policy_could_touch_are_refused() {
    let plane = gpu_cluster();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[]));
    let on = |matcher: Value, mode: &str| json!({"match": matcher, "mode": mode, "inject": {"nodeSelector": {"disk": "ssd"}}});
    usher.apply(&[
        gpu_policy(),
        cluster_policy("glob", on(json!({"namespaces": ["ci-*"]}), "Enforce")),
        cluster_policy(
            "label",
            on(json!({"namespaceSelector": {"matchLabels": {"tier": "db"}}}), "Enforce"),
        ),
        cluster_policy("audit", on(json!({"namespaces": ["trial"]}), "Audit")),
    ]);
    usher.scale(0);
    for (name, labels) in [("new", &[][..]), ("trial", &[]), ("ci-7", &[]), ("db", &["tier=db"])] {
        api.create_namespace(name, labels);
    }
    for namespace in ["shop", "new", "trial"] {
        api.create(&pod(namespace, "plain", json!({})));
    }
    let covered = ["ml", "ci-7", "db"].map(|namespace| pod(namespace, "covered", json!({})));
    let risky = [
        json!({"tolerations": [{"operator": "Exists"}]}),
        json!({"nodeSelector": {"pool": "gpu"}}),
        json!({"nodeSelector": {"kubernetes.io/arch": "arm64"}}),
    ];
    let risky = risky.map(|spec| pod("new", "risky", spec));
    for pod in covered.iter().chain(&risky).chain([&outsider()]) {
        let reply = api.try_create(pod);
        assert!(reply.message().contains("failed calling webhook"), "{pod}: {reply:?}");
    }
}

#[test]
fn no_upgrade_lets_an_outsider_in_or_disturbs_the_entries() {
    let chart = repository("manifests/chart");
    for tool in ["helm", "helm3", "kubectl"] {
        let plane = gpu_cluster();
        let api = &plane.api;
        let deploy = |registration: &str| {
            let args = [
                "usher",
                &chart,
                "-n",
                "usher-system",
                IMAGE,
                "--set",
                &format!("registration={registration}"),
            ]
            .map(str::to_owned);
            if tool == "kubectl" {
                let manifests = plane.helm(&["template", "--include-crds"]).args(args).ok();
                plane.kubectl(&["apply", "--server-side", "-f", "-"]).ok_with(&manifests);
            } else {
                plane.command(tool, &["upgrade", "--install"]).args(args).ok();
            }
        };
        api.create_namespace("usher-system", &[]);
        deploy("static");
        let mut usher = Usher::attach(&plane, "usher-system");
        usher.scale(1);
        usher.apply([&gpu_policy()]);
        let is_derived = || {
            let entries = configurations(api).map(|it| it["webhooks"].to_string());
            entries.iter().all(|it| it.contains(".derived.") && !it.contains("earlier-"))
        };

        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            let upgrades = scope.spawn(|| {
                deploy("derived");
                eventually("usher has written its entries", is_derived);
                settle(&usher);
                let before = generations(api);
                deploy("derived");
                assert_eq!(generations(api), before, "{tool} changed the entries");
                deploy("static");
                eventually("usher has taken its entries back", || {
                    let [mutating, validating] =
                        [0, 2].map(|at| api.get(&format!("{ADMISSION}/{}", CONFIGURATIONS[at])));
                    let all = json!([mutating["webhooks"], validating["webhooks"]]).to_string();
                    !all.contains(".derived.") && !all.contains("switched-off")
                });
                done.store(true, Relaxed);
            });
            while !done.load(Relaxed) && !upgrades.is_finished() {
                api.dry_run(&outsider()).denied();
                let placed = api.dry_run(&pod("ml", "covered", json!({}))).ok();
                assert_eq!(placed["spec"]["nodeSelector"]["pool"], "gpu", "{tool}");
            }
        });
    }
}

#[test]
fn replicas_settle_on_one_registration_and_fight_nobody() {
    let plane = gpu_cluster();
    let (api, mut usher) = (&plane.api, Usher::install(&plane, &[]));
    usher.scale(2);
    usher.apply([&gpu_policy()]);
    settle(&usher);
    let before = generations(api);
    usher.rolling_restart();
    let late_path = format!("{ADMISSION}/{}", CONFIGURATIONS[1]);
    let exempt = json!({"key": "control-plane", "operator": "DoesNotExist"});
    let edit = json!([{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions/-", "value": exempt}]);
    api.patch(&late_path, &edit);

    // Another policy for the same namespace needs the same entries.
    let same =
        merged(gpu_policy(), json!({"metadata": {"name": "same"}, "spec": {"reserve": null}}));
    wait_until_active(api, &api.create(&same), "True");
    assert_eq!(
        generations(api),
        [before[0], before[1] + 1, before[2]],
        "a restart or an edit caused a write"
    );

    usher.replicas[0].process.signal("STOP");
    let shop = merged(
        same,
        json!({"metadata": {"name": "shop"}, "spec": {"match": {"namespaces": ["shop"]}}}),
    );
    // The frozen replica would hold up a call to /validate.
    let frozen = usher.replicas.remove(0);
    eventually("the policy is stored", || api.try_apply(&shop).result());
    wait_until_active(api, &shop, "True");
    let written = generations(api);
    assert!(
        written.iter().zip(before).all(|(now, then)| now - then <= 3),
        "{before:?} {written:?}"
    );
    frozen.process.signal("CONT");
    usher.replicas = vec![frozen];
    let again = merged(shop, json!({"metadata": {"name": "again"}}));
    eventually("the policy is stored", || api.try_apply(&again).result());
    wait_until_active(api, &again, "True");
    assert_eq!(generations(api), written, "the replica that woke up wrote again");

    let mut wiped = api.get(&late_path);
    let names =
        |it: &Value| Vec::from_iter(items(&it["webhooks"]).map(|it| text(&it["name"]).to_owned()));
    let wanted = names(&wiped);
    wiped["webhooks"].take();
    api.send("PUT", &late_path, "application/json", &wiped).ok();
    eventually("the entries are back", || names(&api.get(&late_path)) == wanted);

    api.delete(&format!("{ADMISSION}/{}", CONFIGURATIONS[0]));
    wait_until_active(api, &again, "False");
    let chart = repository("manifests/chart");
    plane.helm(&["upgrade", "usher", &chart, "-n", "usher-system"]).ok();
    wait_until_active(api, &again, "True");
}

#[test]
fn ten_thousand_namespaces_still_fit_in_the_entries() {
    let plane = gpu_cluster();
    let (api, usher) = (&plane.api, Usher::install(&plane, &[]));
    let names: Vec<_> = (0..10_000).map(|at| format!("a-team-with-a-long-name-{at}")).collect();
    let spec = json!({"match": {"namespaces": names}, "inject": {"nodeSelector": {"pool": "a"}}});
    usher.apply([&cluster_policy("many", spec)]);
    api.create_namespace(&names[9_999], &[]);
    let placed = api.dry_run(&pod(&names[9_999], "pod", json!({}))).ok();
    assert_eq!(placed["spec"]["nodeSelector"]["pool"], "a");
}

#[test]
fn ten_thousand_policies_of_every_sort_fold_into_few_entries() {
    let matcher = |at: usize| match at % 4 {
        0 => json!({"namespaces": [format!("team-{at}-*")]}),
        1 => json!({"namespaceSelector": {"matchLabels": {format!("key-{at}"): "yes"}}}),
        2 => json!({"podSelector": {"matchLabels": {"app": format!("app-{at}")}}}),
        _ => json!({"images": [format!("registry.example/team-{at}/*")]}),
    };
    let policy = |at| {
        let spec = json!({"match": matcher(at), "inject": {"nodeSelector": {"pool": "a"}}});
        compile(&cluster_policy(&format!("p{at}"), spec)).unwrap().into()
    };
    let set = PolicySet::new((0..10_000).map(policy).collect(), &Settings::default()).unwrap();
    let settings = json!({"registration": "derived", "namespace": "usher-system", "namespaceSelector": {}, "failurePolicy": "Fail", "timeoutSeconds": 5});
    let (facts, settings) =
        (ClusterFacts::of(&set, &State::default()), serde_json::from_value(settings).unwrap());
    let entries = Registration::derive(&set, &facts, &settings, true).entries;
    assert!(entries.len() < 30 && json!(entries).to_string().len() < 100_000, "{entries:?}");
}

#[test]
fn a_helm_upgrade_while_no_replica_runs_opens_nothing() {
    let plane = gpu_cluster();
    let mut usher = Usher::install(&plane, &[STATIC]);
    usher.apply([&gpu_policy()]);
    usher.scale(0);
    for helm in ["helm", "helm3"] {
        let args =
            ["upgrade", "usher", &repository("manifests/chart"), "-n", "usher-system", IMAGE];
        plane.command(helm, &args).ok();
        let [mutating, _, validating] = configurations(&plane.api);
        assert_eq!(
            [mutating, validating].map(|it| it["webhooks"][0]["failurePolicy"].clone()),
            ["Fail"; 2]
        );
        assert!(
            plane.api.try_create(&outsider()).message().contains("failed calling webhook"),
            "{helm}"
        );
    }
}

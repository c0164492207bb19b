//! What the chart renders. These need Helm, but no cluster.

use std::process::Command;

use serde_json::{Value, json};
use usher::policy::SystemNamespaces;

use crate::harness::{IMAGE, Run, items, repository, text, yaml, yamls};

fn template(helm: &str, args: &[&str]) -> Command {
    let mut command = Command::new(helm);
    command.args([
        "template",
        "any-name",
        &repository("manifests/chart"),
        "-n",
        "admission",
        IMAGE,
    ]);
    command.args(args);
    command
}

fn render(args: &[&str]) -> Vec<Value> {
    yamls(&template("helm", args).ok())
}

fn of_kind<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| object["kind"] == kind)
}

fn pod_spec(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment").next().unwrap()["spec"]["template"]["spec"]
}

fn args(objects: &[Value]) -> Vec<&str> {
    items(&pod_spec(objects)["containers"][0]["args"]).map(text).collect()
}

fn webhooks(objects: &[Value]) -> Vec<&Value> {
    objects.iter().flat_map(|object| items(&object["webhooks"])).collect()
}

fn settings(objects: &[Value], kind: &str) -> Value {
    let annotations = &of_kind(objects, kind).next().unwrap()["metadata"]["annotations"];
    serde_json::from_str(text(&annotations["placement.usher/settings"])).unwrap()
}

fn chart_file(name: &str) -> Value {
    yaml(&std::fs::read_to_string(repository(&format!("manifests/chart/{name}"))).unwrap())
}

#[test]
fn the_chart_agrees_with_the_code() {
    assert_eq!(chart_file("values.yaml")["systemNamespaces"], json!(SystemNamespaces::DEFAULT));
    for field in ["version", "appVersion"] {
        assert_eq!(chart_file("Chart.yaml")[field], env!("CARGO_PKG_VERSION"));
    }
}

#[test]
fn both_helms_render_the_same_every_time_with_no_certificate() {
    let first = template("helm", &[]).ok();
    assert_eq!(template("helm", &[]).ok(), first);
    assert_eq!(yamls(&template("helm3", &[]).ok()), yamls(&first));
    assert!(!first.contains("caBundle") && !first.contains("kind: Secret"));
}

#[test]
fn usher_is_told_of_every_system_namespace_and_never_sent_its_own() {
    let objects = render(&[
        "--set=systemNamespaces={kube-system},extraSystemNamespaces={cni-*}",
        "--set=namespaceSelector.matchLabels.usher=yes",
    ]);
    let given = settings(&objects, "MutatingWebhookConfiguration");
    assert_eq!(given["systemNamespaces"], json!(["kube-system", "admission"]));
    assert_eq!(given["extraSystemNamespaces"], json!(["cni-*"]));
    assert_eq!(settings(&objects, "Deployment"), given);
    for webhook in webhooks(&objects) {
        let [of_policies, of_namespaces] =
            ["polic", "namespaces"].map(|it| text(&webhook["name"]).contains(it));
        assert_eq!(webhook["namespaceSelector"].is_null(), of_policies || of_namespaces);
        assert!(
            of_policies || webhook["matchConditions"].to_string().contains("admission"),
            "{webhook}"
        );
    }
}

#[test]
fn the_network_policy_opens_only_what_usher_needs() {
    let peer = json!([{"ipBlock": {"cidr": "10.0.0.0/28"}}]);
    let objects = render(&[
        "--set=networkPolicy.enabled=true",
        &format!("--set-json=networkPolicy.apiServer={peer}"),
    ]);
    let spec = &of_kind(&objects, "NetworkPolicy").next().unwrap()["spec"];
    let ingress = json!([{"ports": [{"port": "https"}], "from": peer}, {"ports": [{"port": "metrics"}], "from": []}]);
    assert_eq!((&spec["ingress"], &spec["egress"]), (&ingress, &json!([{"to": peer}])));
    for kind in ["NetworkPolicy", "PriorityClass"] {
        assert_eq!(of_kind(&render(&[]), kind).count(), 0, "{kind}");
    }
}

#[test]
fn only_static_entries_for_pods_daemon_sets_and_policy_edits_fail_closed() {
    let closed = |args: &[&str]| -> Vec<String> {
        let objects = render(args);
        let closed = webhooks(&objects).into_iter().filter(|it| it["failurePolicy"] != "Ignore");
        closed.map(|it| text(&it["name"]).replace(".placement.usher", "")).collect()
    };
    const GUARD: &str = "deleting-this-deletes-every-policy";
    let fixed = "--set=registration=static";
    assert_eq!(closed(&[fixed]), ["pods", "daemonsets", "check-pods", "changed-policies", GUARD]);
    assert_eq!(closed(&[fixed, "--set=failurePolicy=Ignore"]), [GUARD]);
    assert_eq!(closed(&[]), [GUARD], "a first install that never starts must stop no pod");
}

#[test]
fn host_network_keeps_off_the_kubelets_port() {
    let objects = render(&["--set=hostNetwork=true"]);
    assert_eq!(pod_spec(&objects)["hostNetwork"], true);
    assert!(args(&objects).contains(&"--listen=[::]:10270"));
    assert!(!json!(objects).to_string().contains("10250"));
}

#[test]
fn with_cert_manager_usher_mounts_its_certificate_and_may_touch_no_secret() {
    let objects = render(&["--set=tls.mode=certManager"]);
    let leaf = of_kind(&objects, "Certificate").find(|it| it["metadata"]["name"] == "usher");
    let leaf = &leaf.unwrap()["spec"];
    let system = settings(&objects, "MutatingWebhookConfiguration")["systemNamespaces"].take();
    assert!(items(&system).any(|name| name == "cert-manager"));
    assert_eq!(leaf["dnsNames"], json!(["usher.admission.svc"]));
    assert_eq!(pod_spec(&objects)["volumes"][0]["secret"]["secretName"], leaf["secretName"]);
    for configuration in objects.iter().filter(|it| it["webhooks"].is_array()) {
        let annotations = &configuration["metadata"]["annotations"];
        assert_eq!(annotations["cert-manager.io/inject-ca-from"], "admission/usher");
    }
    let rules: Vec<_> = objects.iter().map(|it| it["rules"].to_string()).collect();
    assert!(!rules.concat().contains("secrets"));
    let fixed = render(&["--set=tls.mode=certManager,registration=static"]);
    let rules = fixed.iter().flat_map(|it| items(&it["rules"]));
    let on_webhooks = rules.filter(|it| it["apiGroups"][0] == "admissionregistration.k8s.io");
    assert_eq!(
        Vec::from_iter(on_webhooks.map(|it| &it["verbs"])),
        [&json!(["get", "list", "watch"])]
    );
}

#[test]
fn a_namespace_that_others_use_is_refused() {
    for (helm, namespace) in [("helm", "default"), ("helm3", "kube-system")] {
        let error = template(helm, &["-n", namespace]).fails();
        assert!(error.contains("a namespace of its own"), "{error}");
    }
}

#[test]
fn a_wrong_value_is_refused_by_name() {
    for (value, named) in [
        ("image.repository=", "image.repository is required"),
        ("failurePolcy=Ignore", "failurePolcy"),
        ("failurePolicy=ignore", "failurePolicy"),
        ("extraSystemNamespaces={a.b}", "extraSystemNamespaces"),
        ("tls.secretName=mine", "tls.mode=secret"),
        ("tls.mode=secret,tls.secretName=mine", "tls.caBundle"),
    ] {
        for helm in ["helm", "helm3"] {
            let error = template(helm, &["--set", value]).fails();
            assert!(error.contains(named), "{error}");
        }
    }
}

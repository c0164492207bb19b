//! `usher mutate` inside the real Helm, Kustomize and kubectl. None of them needs a cluster for it.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Run, Scratch, USHER, cluster_policy, merged, repository, workload, yamls};

/// A folder in which usher is on PATH, under both its names.
struct Bench(Scratch);

impl Bench {
    fn new() -> Self {
        let scratch = Scratch::new();
        for folder in ["bin", "home", "chart/templates"] {
            std::fs::create_dir_all(scratch.path(folder)).unwrap();
        }
        for name in ["bin/usher", "bin/kubectl-usher"] {
            std::os::unix::fs::symlink(USHER, scratch.path(name)).unwrap();
        }
        scratch.write("policy.yaml", policy().to_string());
        Self(scratch)
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        let path = format!("{}:{}", self.0.path("bin"), std::env::var("PATH").unwrap());
        command.args(words).current_dir(self.0.path("")).env_clear();
        command.env("PATH", path).env("HOME", self.0.path("home"));
        command
    }

    /// What a user sees of a command that must fail. `script` is util-linux's.
    fn on_a_terminal(&self, line: &str) -> String {
        let output = self.command("script --quiet --return /dev/null --command").arg(line).feed("");
        assert!(!output.status.success(), "{line} succeeded");
        String::from_utf8(output.stdout).unwrap()
    }
}

fn policy() -> Value {
    let inject = json!({"nodeSelector": {"pool": "uat"}});
    cluster_policy("uat", json!({"match": {"namespaces": ["uat"]}, "inject": inject}))
}

/// A Deployment in YAML, which names no namespace.
fn deployment(node_selector: Value) -> String {
    let deployment = workload("Deployment", "", "web", json!({"nodeSelector": node_selector}));
    usher::yaml::document(&merged(deployment, json!({"metadata": {"namespace": null}})))
}

#[track_caller]
fn assert_placed(output: &str) {
    let objects = yamls(output);
    assert_eq!(objects.len(), 1, "{output}");
    let selector = &objects[0]["spec"]["template"]["spec"]["nodeSelector"];
    assert_eq!(*selector, json!({"disk": "ssd", "pool": "uat"}), "{output}");
}

/// Runs `line` on a manifest that is placed, and on one that is refused.
fn places_and_refuses(bench: &Bench, manifest: &str, line: &str) {
    bench.0.write(manifest, deployment(json!({"disk": "ssd"})));
    assert_placed(&bench.command(line).ok());
    bench.0.write(manifest, deployment(json!({"pool": "prod"})));
    let said = bench.on_a_terminal(line);
    assert!(said.contains("Deployment/web: refused"), "{said}");
}

fn post_renders(bench: &Bench, helm: &str) {
    bench.0.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    let line = format!("{helm} -n uat --post-renderer usher --post-renderer-args=-p=policy.yaml");
    bench.0.write("chart/templates/web.yaml", deployment(json!({})));
    let said = bench.on_a_terminal(&line);
    assert!(
        said.contains("Helm does not tell usher the release's namespace; give it with -n"),
        "{said}"
    );
    let line = format!("{line} --post-renderer-args=-n=uat");
    places_and_refuses(bench, "chart/templates/web.yaml", &line);
}

#[test]
fn helm_3_runs_it_as_a_post_renderer() {
    post_renders(&Bench::new(), "helm3 template shop chart --post-renderer-args=mutate");
}

#[test]
fn helm_4_runs_it_through_the_plugin() {
    let bench = Bench::new();
    bench.command("helm plugin install").arg(repository("manifests/helm-plugin")).ok();
    post_renders(&bench, "helm template shop chart");
}

#[test]
fn kustomize_runs_it_as_a_function() {
    let bench = Bench::new();
    let kustomization = "namespace: uat\nresources: [web.yaml]\ntransformers: [usher.yaml]\n";
    bench.0.write("kustomization.yaml", kustomization);
    let plain = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "usher"}});
    // The policy is in a file, or is the function's own configuration.
    for (config, arguments) in [(plain, "[mutate, -p, policy.yaml]"), (policy(), "[mutate]")] {
        let function = format!("exec: {{path: usher, args: {arguments}}}");
        let annotations =
            json!({"metadata": {"annotations": {"config.kubernetes.io/function": function}}});
        bench.0.write("usher.yaml", merged(config, annotations).to_string());
        places_and_refuses(
            &bench,
            "web.yaml",
            "kustomize build --enable-alpha-plugins --enable-exec",
        );
    }
}

#[test]
fn kubectl_runs_it_as_a_plugin() {
    let bench = Bench::new();
    places_and_refuses(
        &bench,
        "web.yaml",
        "kubectl usher mutate -p policy.yaml -n uat -f web.yaml",
    );
    assert!(
        bench.command("kubectl usher mutate --help").ok().contains("Usage: kubectl usher mutate")
    );
}

#[test]
fn kubectl_and_usher_read_a_file_alike() {
    let bench = Bench::new();
    bench.0.write("odd.yaml", include_str!("../fixtures/odd-yaml.yaml"));
    let kubectl = |text: &str| -> Value {
        let read = bench.command("kubectl label --local -o json -f - read=yes").ok_with(text);
        serde_json::from_str::<Value>(&read).unwrap()["spec"].take()
    };
    let mut expected = kubectl(include_str!("../fixtures/odd-yaml.yaml"));
    expected["template"]["spec"]["nodeSelector"] = json!({"pool": "uat"});

    let mutate = "usher mutate -p policy.yaml -n uat";
    let edited = bench.command(&format!("{mutate} -f odd.yaml")).ok();
    let as_json = bench.command(&format!("{mutate} -f odd.yaml -o json")).ok();
    let written_afresh = bench.command(mutate).ok_with(&as_json);
    assert!(edited.contains("# a comment"));
    for output in [edited, as_json, written_afresh] {
        assert_eq!(kubectl(&output), expected, "{output}");
    }
}

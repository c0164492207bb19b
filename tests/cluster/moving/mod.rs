//! `usher move` with the real controllers and the Eviction API.
//!
//! Each test has a namespace, whose pods start in pool `a` and are sent to the tainted pool `b`.

mod daemon_sets;
mod failures;
mod fleet;

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::{
    Api, ControlPlane, Operator, Run, START_MILLIS, USHER, Usher, eventually, items, merged, node,
    path_of, repository, text, workload,
};
use crate::plan::{pin, replicas};

static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
    let plane = ControlPlane::start();
    for name in ["a1", "a2"] {
        plane.api.create(&node(name, &["pool=a"], &[]));
    }
    for name in ["b1", "b2", "b3"] {
        plane.api.create(&node(name, &["pool=b"], &["pool=b:NoSchedule"]));
    }
    for role in ["reader", "mover"] {
        plane.kubectl(&["apply", "-f", &repository(&format!("manifests/{role}-role.yaml"))]).ok();
    }
    plane
});

static INSTALLED: LazyLock<Usher> = LazyLock::new(|| Usher::install(&PLANE, &[]));

/// One test's namespace.
struct Shop {
    api: &'static Api,
    name: &'static str,
}

/// What a finished run left.
#[derive(Debug)]
struct Ended {
    code: i32,
    stdout: String,
    stderr: String,
}

/// A run that has not ended. Dropping it is `kill -9`.
struct Running {
    child: Child,
    stderr: String,
}

/// Pods take a moment to start, so that two that are down together would show.
fn slow() -> Value {
    json!({"metadata": {"annotations": {START_MILLIS: "300"}}})
}

impl Shop {
    fn new(name: &'static str) -> Shop {
        let api = &INSTALLED.plane.api;
        api.create_namespace(name, &[]);
        Shop { api, name }
    }

    /// Makes a workload with `spec` merged in, and gives its path once `count` pods are Ready.
    fn workload(&self, kind: &str, name: &str, count: usize, spec: Value) -> String {
        let object = replicas(workload(kind, self.name, name, json!({})), count);
        let object = merged(object, json!({"spec": merged(json!({"template": slow()}), spec)}));
        let path = path_of(&self.api.create(&object));
        self.api.wait_until_ready(self.name, name, count);
        path
    }

    /// The `Database` `db`, with three Ready pods.
    fn database(&self, spec: Value) -> Operator {
        let operator = Operator::start(self.api, self.name, "db", spec, slow());
        self.api.wait_until_ready(self.name, "db", 3);
        operator
    }

    /// Applies the policy that sends the namespace to a pool, with `spec` merged in, and gives it.
    fn send_to(&self, pool: &str, spec: Value) -> Value {
        let policy = pin(self.name, json!({"namespaces": [self.name]}), pool);
        let policy = merged(policy, json!({"spec": spec}));
        INSTALLED.apply([&policy]);
        policy
    }

    /// The pool of each of an app's pods, as in `abb`.
    fn pools(&self, app: &str) -> String {
        let pods = self.api.pods(self.name, app);
        let mut pools = Vec::from_iter(pods.iter().map(|pod| &text(&pod["spec"]["nodeName"])[..1]));
        pools.sort_unstable();
        pools.concat()
    }

    fn generation(&self, path: &str) -> Value {
        self.api.get(path)["metadata"]["generation"].take()
    }

    /// The kubeconfig of the namespace's service account.
    fn account(&self) -> String {
        PLANE.kubeconfig_for(self.name, &PLANE.as_service_account(self.name, "default"))
    }

    /// Binds a documented role to that account as the manual says, and waits until that is in force.
    fn grant(&self, role: &str) {
        let (binding, right) = match role {
            "usher-reader" => ("clusterrolebinding", ["list", "nodes"]),
            _ => ("rolebinding", ["patch", "deployments.apps"]),
        };
        let account = format!("--serviceaccount={}:default", self.name);
        PLANE
            .kubectl(&[
                "-n",
                self.name,
                "create",
                binding,
                self.name,
                "--clusterrole",
                role,
                &account,
            ])
            .ok();
        let mut can_i =
            PLANE.kubectl(&["--kubeconfig", &self.account(), "-n", self.name, "auth", "can-i"]);
        can_i.args(right);
        eventually("the role is in force", || can_i.feed("").status.success());
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = PLANE.command(USHER, &["move", "-n", self.name]);
        command.args(args);
        command
    }

    fn start(&self, args: &[&str]) -> Running {
        let mut command = self.command(args);
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Running { child: child.unwrap(), stderr: String::new() }
    }

    fn run(&self, args: &[&str]) -> Ended {
        self.start(args).finish("")
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        if std::thread::panicking() {
            PLANE.show_logs();
        }
    }
}

impl Running {
    /// Waits until it has written this to standard error.
    #[track_caller]
    fn until(mut self, said: &str) -> Running {
        let mut byte = [0];
        while !self.stderr.ends_with(said) {
            let read = self.child.stderr.as_mut().unwrap().read(&mut byte).unwrap();
            assert_eq!(read, 1, "it ended before it said {said}: {}", self.stderr);
            self.stderr.push(byte[0].into());
        }
        self
    }

    /// Gives it the rest of its standard input, and waits for its end.
    fn finish(mut self, input: &str) -> Ended {
        self.child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let mut stdout = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        self.child.stderr.take().unwrap().read_to_string(&mut self.stderr).unwrap();
        let code = self.child.wait().unwrap().code().unwrap();
        Ended { code, stdout, stderr: self.stderr.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only for a process that has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    /// Checks that it exited so, and said each of these things.
    #[track_caller]
    fn says(&self, code: i32, said: &[&str]) {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, code, "{all}");
        said.iter().for_each(|words| assert!(all.contains(words), "no {words} in {all}"));
    }

    /// Each workload in its JSON, as in `web Restart Moved`.
    fn outcomes(&self) -> Vec<String> {
        let json: Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        let said = |one: &Value| ["name", "action", "outcome"].map(|key| text(&one[key])).join(" ");
        items(&json["workloads"]).map(said).collect()
    }
}

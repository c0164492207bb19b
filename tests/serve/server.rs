//! Runs `usher serve` in a folder of its own, on free ports, and reads its log and metrics.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, captured, get, patched};

/// Far more than anything takes, even on a machine that is busy compiling.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A working directory.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Fills `volume` as the kubelet does for a ConfigMap or Secret: by swapping one symlink.
    pub fn project(&self, volume: &str, version: u32, files: &[(&str, &str)]) {
        use std::os::unix::fs::symlink;
        let (root, data) = (self.path(volume), format!("..2030_01_01_{version}"));
        for (name, content) in files {
            self.write(&format!("{volume}/{data}/{name}"), content);
        }
        let old = fs::read_link(root.join("..data"));
        symlink(data, root.join("..data_tmp")).unwrap();
        fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
        for (name, _) in files.iter().filter(|(name, _)| !root.join(name).exists()) {
            symlink(Path::new("..data").join(name), root.join(name)).unwrap();
        }
        if let Ok(old) = old {
            fs::remove_dir_all(root.join(old)).unwrap();
        }
    }

    /// `usher serve`, with only the ports and the log's format set.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_usher"));
        command.current_dir(self.0.path()).arg("serve").args(args).env_clear();
        command.env("USHER_LISTEN", "127.0.0.1:0").env("USHER_ADMIN_LISTEN", "127.0.0.1:0");
        command.env("USHER_LOG_FORMAT", "json");
        command
    }

    /// Serves with standard error on a pipe, which is read only until usher has said where it listens.
    pub fn serve_with_unread_log(&self, args: &[&str]) -> Server {
        let mut command = self.command(args);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        let listening = log.find(|line| line.as_ref().unwrap().contains("listening"));
        let listening: Value = serde_json::from_str(&listening.unwrap().unwrap()).unwrap();
        let [address, admin] =
            ["address", "admin"].map(|field| listening[field].as_str().unwrap().parse().unwrap());
        Server { child, folder: self.0.path().into(), address, admin }
    }

    pub fn serve(&self, args: &[&str]) -> Server {
        let mut command = self.command(args);
        command.stdout(File::create(self.path("stdout")).unwrap());
        command.stderr(File::create(self.path("stderr")).unwrap());
        let nowhere = ([127, 0, 0, 1], 0).into();
        let mut server = Server {
            child: command.spawn().unwrap(),
            folder: self.0.path().into(),
            address: nowhere,
            admin: nowhere,
        };
        eventually("usher listens", || {
            assert_eq!(server.child.try_wait().unwrap(), None, "{}", self.read("stderr"));
            !server.logged("listening").is_empty()
        });
        let listening = &server.logged("listening")[0];
        server.address = listening["address"].as_str().unwrap().parse().unwrap();
        server.admin = listening["admin"].as_str().unwrap().parse().unwrap();
        server
    }

    /// Serves these policies from `policies/all.yaml`.
    pub fn serve_policies(&self, policies: &[Value]) -> Server {
        self.write_policies(policies);
        self.serve(&["-p", "policies"])
    }

    pub fn write_policies(&self, policies: &[Value]) {
        let documents: Vec<_> = policies.iter().map(Value::to_string).collect();
        self.write("policies/all.yaml", documents.join("\n---\n"));
    }
}

pub struct Server {
    child: Child,
    folder: PathBuf,
    pub address: SocketAddr,
    pub admin: SocketAddr,
}

impl Server {
    /// A connection that trusts the CA that usher made.
    pub fn client(&self) -> Client {
        Client::new(self.address, &fs::read(self.folder.join("certs/ca.crt")).unwrap()).unwrap()
    }

    /// The `pool` that a Deployment's pod is sent to, or null.
    pub fn pool(&self) -> Value {
        let review = captured("deployment-pod");
        let pod = patched(&review, &self.client().review("/mutate", &review));
        pod["spec"]["nodeSelector"]["pool"].clone()
    }

    pub fn log(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.folder.join("stderr")).unwrap();
        let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// The log's records whose message starts so.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let wanted = |record: &Value| record["message"].as_str().unwrap().starts_with(message);
        self.log().into_iter().filter(wanted).collect()
    }

    pub fn metrics(&self) -> String {
        get(self.admin, "/metrics").body
    }

    /// The value of a series, written as the page writes it.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.metrics()
            .lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// Fails if the process has ever held more than the chart's memory limit. Only Linux tells.
    pub fn assert_peak_memory_fits(&self) {
        if cfg!(target_os = "linux") {
            let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
            let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
            let peak = line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10;
            println!("{}: peak RSS {peak} MiB", std::thread::current().name().unwrap_or_default());
            assert!(peak < 256, "peak RSS was {peak} MiB");
        }
    }

    pub fn signal(&self, name: &str) {
        let arguments = ["-c", r#"kill -s "$0" "$1""#, name, &self.child.id().to_string()];
        assert!(Command::new("sh").args(arguments).status().unwrap().success());
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("usher exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!(
                "{:.8000}",
                fs::read_to_string(self.folder.join("stderr")).unwrap_or_default()
            );
        }
    }
}

pub fn policy(name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": "placement.usher/v1alpha1",
        "kind": "ClusterUsherPolicy",
        "metadata": {"name": name},
        "spec": spec,
    })
}

/// A policy, named for its pool, that sends the captured pods there.
pub fn to_pool(pool: &str) -> Value {
    let inject = json!({
        "nodeSelector": {"pool": pool},
        "tolerations": [{"key": "pool", "value": pool, "effect": "NoSchedule"}],
    });
    policy(pool, json!({"match": {"namespaces": ["shop"]}, "inject": inject}))
}

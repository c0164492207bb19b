//! Starts etcd, the API server and, if wanted, the controllers and the scheduler.

use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;

use super::process::{command, show_log};
use super::{Api, Kubelet, Network, Process, Run, Scratch};

/// The node whose kubelet `ControlPlane::as_kubelet` speaks for.
pub const KUBELET_NODE: &str = "static-pods";

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, verbs: [create, update, patch, delete]}]
";

pub struct Builder {
    controllers: bool,
    scheduler: bool,
    kubelet: bool,
    audit: bool,
    api_server_flags: Vec<String>,
}

impl Builder {
    /// Only etcd and the API server, which is much the cheapest.
    pub fn api_only(self) -> Builder {
        self.controllers(false).scheduler(false).kubelet(false)
    }

    pub fn controllers(self, controllers: bool) -> Builder {
        Builder { controllers, ..self }
    }

    pub fn scheduler(self, scheduler: bool) -> Builder {
        Builder { scheduler, ..self }
    }

    pub fn kubelet(self, kubelet: bool) -> Builder {
        Builder { kubelet, ..self }
    }

    /// Logs every write, for `ControlPlane::audit_events`.
    pub fn audit(self) -> Builder {
        Builder { audit: true, ..self }
    }

    pub fn api_server_flag(mut self, flag: &str) -> Builder {
        self.api_server_flags.push(flag.to_owned());
        self
    }

    pub fn start(self) -> ControlPlane {
        let (scratch, network) = (Scratch::new(), Network::claim());
        let etcd_urls = [(); 2].map(|()| format!("http://{}", network.free_address()));
        let (etcd, etcd_url) = (start_etcd(&scratch, &etcd_urls, "etcd"), &etcd_urls[0]);

        let address = network.free_address();
        let (ip, port) = (address.ip().to_string(), address.port());
        let identity = rcgen::generate_simple_self_signed([ip.clone()]).unwrap();
        let ca_pem = identity.cert.pem();
        let certificate = scratch.write("api-server.crt", &ca_pem);
        let key = scratch.write("api-server.key", identity.signing_key.serialize_pem());
        let secret = format!("{:032x}", fastrand::u128(..));
        let tokens = format!(
            "{secret},admin,1,system:masters\n{secret}-tenant,tenant,2\n\
             {secret}-kubelet,system:node:{KUBELET_NODE},3,system:nodes\n"
        );
        let mut flags = vec![
            format!("--etcd-servers={etcd_url}"),
            format!("--bind-address={ip}"),
            format!("--advertise-address={ip}"),
            format!("--secure-port={port}"),
            format!("--tls-cert-file={certificate}"),
            format!("--tls-private-key-file={key}"),
            format!("--service-account-key-file={certificate}"),
            format!("--service-account-signing-key-file={key}"),
            "--service-account-issuer=https://kubernetes.default.svc".to_owned(),
            format!("--service-cluster-ip-range={}", network.service_range()),
            format!("--token-auth-file={}", scratch.write("tokens.csv", tokens)),
            "--authorization-mode=Node,RBAC".to_owned(),
            "--endpoint-reconciler-type=none".to_owned(),
            "--allow-privileged".to_owned(),
            // No kubelet would ever lift the not-ready taint.
            "--disable-admission-plugins=TaintNodesByCondition".to_owned(),
        ];
        if self.audit {
            flags.push(format!(
                "--audit-policy-file={}",
                scratch.write("audit-policy.yaml", AUDIT_POLICY)
            ));
            flags.push(format!("--audit-log-path={}", scratch.path("audit.log")));
        }
        flags.extend(self.api_server_flags);

        let api = Api::new(&format!("https://{address}"), &ca_pem, &secret);
        let mut plane = ControlPlane {
            kubeconfig: String::new(),
            kubelet: self.kubelet.then(|| Kubelet::start(&api)),
            api,
            ca_pem,
            api_server_flags: flags,
            api_server: Mutex::new(None),
            etcd: Mutex::new(etcd),
            etcd_urls,
            others: Vec::new(),
            network,
            scratch,
        };
        plane.kubeconfig = plane.kubeconfig_for("admin", &plane.api);
        plane.start_api_server();
        if self.scheduler {
            plane.start_component("kube-scheduler", &[]);
        }
        if self.controllers {
            // Without the lifecycle controller, nodes stay Ready though no kubelet reports.
            let controllers = "--controllers=*,-node-lifecycle-controller";
            plane.start_component(
                "kube-controller-manager",
                &[controllers, "--use-service-account-credentials"],
            );
            let account = "/api/v1/namespaces/default/serviceaccounts/default";
            plane
                .others
                .last_mut()
                .unwrap()
                .wait_until("the controllers run", || plane.api.try_get(account).is_ok());
        }
        plane
    }
}

fn start_etcd(scratch: &Scratch, [client, peer]: &[String; 2], data_dir: &str) -> Process {
    let flags = [
        format!("--data-dir={}", scratch.path(data_dir)),
        format!("--listen-client-urls={client}"),
        format!("--advertise-client-urls={client}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
        "--unsafe-no-fsync".to_owned(),
    ];
    let mut etcd = Process::spawn(&command("etcd", flags), scratch.path("etcd.log"));
    let health = Api::new(client, "", "");
    etcd.wait_until("etcd is healthy", || health.try_get("/health").is_ok());
    etcd
}

/// A running control plane. Dropping it stops every program.
pub struct ControlPlane {
    /// The cluster administrator's client.
    pub api: Api,
    /// The path of the cluster administrator's kubeconfig.
    pub kubeconfig: String,
    pub ca_pem: String,
    kubelet: Option<Kubelet>,
    api_server_flags: Vec<String>,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Process>,
    /// For clients, and for peers.
    etcd_urls: [String; 2],
    others: Vec<Process>,
    pub network: Network,
    pub scratch: Scratch,
}

impl ControlPlane {
    /// By default, with the controllers, the scheduler and the kubelet's stand-in.
    pub fn builder() -> Builder {
        Builder {
            controllers: true,
            scheduler: true,
            kubelet: true,
            audit: false,
            api_server_flags: Vec::new(),
        }
    }

    pub fn start() -> ControlPlane {
        ControlPlane::builder().start()
    }

    /// Starts a program, logging to `NAME.log` beside the control plane's own logs.
    pub fn spawn(&self, name: &str, command: &Command) -> Process {
        Process::spawn(command, self.scratch.path(&format!("{name}.log")))
    }

    fn start_component(&mut self, program: &str, flags: &[&str]) {
        let mut component = command(program, flags);
        component.args([
            "--kubeconfig",
            &self.kubeconfig,
            "--leader-elect=false",
            "--secure-port=0",
        ]);
        component.args(["--kube-api-qps=2000", "--kube-api-burst=4000"]);
        self.others.push(self.spawn(program, lazy_gc(&mut component)));
    }

    /// Kills the API server. etcd keeps its data.
    pub fn stop_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    pub fn start_api_server(&self) {
        let mut server = self.spawn(
            "kube-apiserver",
            lazy_gc(&mut command("kube-apiserver", &self.api_server_flags)),
        );
        server.wait_until("the API server is ready", || {
            self.api.try_get("/readyz").is_ok()
                && self.api.try_get("/api/v1/namespaces/default").is_ok()
        });
        *self.api_server.lock().unwrap() = Some(server);
    }

    pub fn restart_api_server(&self) {
        self.stop_api_server();
        self.start_api_server();
    }

    /// Copies etcd's data, as a snapshot of its disk would.
    pub fn back_up_etcd(&self) {
        let etcd = self.etcd.lock().unwrap();
        etcd.signal("STOP");
        command("cp", ["-a", &self.scratch.path("etcd"), &self.scratch.path("etcd-backup")]).ok();
        etcd.signal("CONT");
    }

    /// Goes back to that copy, with the API server stopped meanwhile, as Kubernetes' manual says.
    pub fn restore_etcd(&self) {
        self.stop_api_server();
        let mut etcd = self.etcd.lock().unwrap();
        etcd.kill();
        *etcd = start_etcd(&self.scratch, &self.etcd_urls, "etcd-backup");
        self.start_api_server();
    }

    /// The API server's minor version: 34 for 1.34.
    pub fn minor_version(&self) -> u32 {
        self.api.get("/version")["gitVersion"]
            .as_str()
            .unwrap()
            .split('.')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap()
    }

    /// The audit log so far. An event is written just after its reply, so poll for the latest.
    pub fn audit_events(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.scratch.path("audit.log"))
            .expect("a control plane built with audit()");
        log.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Prints the end of every log, which dropping does by itself in a failing test.
    pub fn show_logs(&self) {
        let files =
            std::fs::read_dir(self.scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
        files
            .filter(|path| path.extension().is_some_and(|it| it == "log"))
            .for_each(|path| show_log(&path));
    }
}

/// Trades memory for processor time, which is what a small machine runs out of.
fn lazy_gc(go_program: &mut Command) -> &mut Command {
    go_program.env("GOGC", "400")
}

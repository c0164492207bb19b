//! One usher process, run as a kubelet would run the installed Deployment's container.

use std::net::SocketAddr;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::process::command;
use super::service::{Endpoint, Service};
use super::{Api, ControlPlane, Process, USHER, items, text};

/// Dropping it is `kill -9`.
pub struct Replica {
    pub process: Process,
    /// Where it serves admission.
    pub address: SocketAddr,
    /// Where it serves probes and metrics.
    pub admin_address: SocketAddr,
    /// A client for `address`, which does not check the certificate.
    pub webhook: Api,
    /// A client for `admin_address`.
    pub admin: Api,
    liveness_path: String,
    endpoint: Arc<Endpoint>,
}

impl Replica {
    /// Starts the Deployment's container with its arguments, its environment and nothing more than
    /// its ServiceAccount's token. Only addresses and mount paths are changed.
    pub(super) fn spawn(
        plane: &ControlPlane,
        service: &Service,
        deployment: &Value,
        extra_args: &[&str],
    ) -> Replica {
        let namespace = text(&deployment["metadata"]["namespace"]);
        let spec = &deployment["spec"]["template"]["spec"];
        let container = &spec["containers"][0];
        let (address, admin_address) = (plane.network.free_address(), plane.network.free_address());
        let name = format!("usher-{}", address.ip());

        let account = plane.as_service_account(namespace, text(&spec["serviceAccountName"]));
        let mut usher = command(
            "env",
            ["-i", &format!("KUBECONFIG={}", plane.kubeconfig_for(&name, &account))],
        );
        usher.args(
            items(&container["env"])
                .map(|it| format!("{}={}", text(&it["name"]), text(&it["value"]))),
        );
        // The benchmarks can measure the image's binary.
        usher.arg(std::env::var_os("USHER_BINARY").unwrap_or(USHER.into()));

        // A flag is recognised by the port that the Service or the probes really use, so a chart
        // whose ports disagree fails here as it would in a cluster.
        let target = &plane.api.get(&format!("/api/v1/namespaces/{namespace}/services/usher"))["spec"]
            ["ports"][0];
        let [readiness, liveness] =
            ["readinessProbe", "livenessProbe"].map(|probe| &container[probe]["httpGet"]);
        assert_eq!(readiness["port"], liveness["port"]);
        let mut changes = vec![
            (format!("=[::]:{}", port(container, &target["targetPort"])), format!("={address}")),
            (format!("=[::]:{}", port(container, &readiness["port"])), format!("={admin_address}")),
        ];
        changes.extend(mount_secrets(plane, deployment));
        for arg in items(&container["args"]).map(text) {
            let arg = changes.iter().fold(arg.to_owned(), |arg, (from, to)| arg.replace(from, to));
            assert!(
                !arg.contains("[::]"),
                "{arg} is a port that neither the Service nor the probes use"
            );
            usher.arg(arg);
        }

        let admin = Api::new(&format!("http://{admin_address}"), "", "");
        Replica {
            process: plane.spawn(&name, usher.args(extra_args)),
            endpoint: service.add(address, admin.clone(), text(&readiness["path"]).to_owned()),
            liveness_path: text(&liveness["path"]).to_owned(),
            webhook: Api::unverified(&format!("https://{address}")),
            admin,
            address,
            admin_address,
        }
    }

    /// Whether the Service now sends it new connections.
    pub fn is_ready(&self) -> bool {
        self.endpoint.is_ready()
    }

    #[track_caller]
    pub fn wait_until_ready(&mut self) {
        self.process.wait_until("usher is ready", || self.endpoint.is_ready());
        self.admin.get(&self.liveness_path);
    }

    pub fn metrics(&self) -> String {
        text(&self.admin.get("/metrics")).to_owned()
    }

    /// Sends SIGTERM and waits for a clean exit.
    #[track_caller]
    pub fn terminate(mut self) {
        self.process.signal("TERM");
        let status = self.process.wait();
        assert!(status.success(), "usher ended with {status}");
    }
}

/// Writes each mounted Secret to a folder, and gives the change of path for each.
pub(super) fn mount_secrets(plane: &ControlPlane, deployment: &Value) -> Vec<(String, String)> {
    let namespace = text(&deployment["metadata"]["namespace"]);
    let spec = &deployment["spec"]["template"]["spec"];
    let mount = |mount: &Value| {
        let volume = items(&spec["volumes"])
            .find(|volume| volume["name"] == mount["name"])
            .expect("the volume");
        let name = text(&volume["secret"]["secretName"]);
        let secret = plane.api.get(&format!("/api/v1/namespaces/{namespace}/secrets/{name}"));
        for (file, content) in secret["data"].as_object().unwrap() {
            plane
                .scratch
                .write(&format!("{name}/{file}"), BASE64_STANDARD.decode(text(content)).unwrap());
        }
        (format!("={}/", text(&mount["mountPath"])), format!("={}/", plane.scratch.path(name)))
    };
    items(&spec["containers"][0]["volumeMounts"]).map(mount).collect()
}

fn port<'a>(container: &'a Value, name_or_number: &'a Value) -> &'a Value {
    let named = items(&container["ports"]).find(|port| port["name"] == *name_or_number);
    named.map_or(name_or_number, |port| &port["containerPort"])
}

//! Starts usher and the echo server on loopback, with one certificate, and posts single reviews.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::tls::TlsConfig;
use usher::tls::folder;

use super::harness::{Api, Process, Scratch};
use super::process::on_core;
use super::{echo, policies};

pub struct Server {
    pub process: Process,
    /// Without a path.
    pub url: String,
}

pub struct Servers {
    pub scratch: Scratch,
    core: Option<usize>,
}

impl Servers {
    /// Every server is pinned to `core`, if one is given.
    pub fn new(core: Option<usize>) -> Result<Self> {
        let scratch = Scratch::new();
        folder::ensure(Path::new(&scratch.path("")), &["127.0.0.1"], jiff::Timestamp::now())?;
        Ok(Self { scratch, core })
    }

    pub fn ca_pem(&self) -> Result<Vec<u8>> {
        Ok(std::fs::read(self.scratch.path(folder::CA_FILE))?)
    }

    /// Writes the policies and the pods' namespace as one YAML file, and gives its path.
    pub fn write_policies(&self, name: &str, mut documents: Vec<Value>) -> Result<String> {
        documents.push(policies::namespace());
        let yaml = serde_saphyr::to_string_multiple(&documents)?;
        Ok(self.scratch.write(&format!("{name}.yaml"), yaml))
    }

    /// `usher serve` with its defaults, once it is ready.
    pub fn usher(&self, program: &Path, policies: &str) -> Result<Server> {
        let [address, admin] = free_addresses()?;
        let mut command = on_core(self.core, program);
        command.args(["serve", "--policies", policies]);
        command.args(["--listen", &address.to_string(), "--admin-listen", &admin.to_string()]);
        command.args(["--tls-cert", &self.scratch.path("tls.crt")]);
        command.args(["--tls-key", &self.scratch.path("tls.key")]);
        let admin = Api::new(&format!("http://{admin}"), "", "");
        Ok(self.start(&command, address, || admin.try_get("/readyz").is_ok()))
    }

    pub fn echo(&self) -> Result<Server> {
        let [address, _] = free_addresses()?;
        let mut command = on_core(self.core, std::env::current_exe()?);
        command.args([echo::FLAG, &address.to_string()]);
        command.args([&self.scratch.path("tls.crt"), &self.scratch.path("tls.key")]);
        Ok(self.start(&command, address, || TcpStream::connect(address).is_ok()))
    }

    fn start(&self, command: &Command, address: SocketAddr, ready: impl Fn() -> bool) -> Server {
        let log = self.scratch.path(&format!("{}.log", address.port()));
        let mut process = Process::spawn(command, &log);
        process.wait_until("the server is ready", ready);
        // Audit policies log every request, and this gives the space back when the server ends.
        let _ = std::fs::remove_file(log);
        Server { process, url: format!("https://{address}") }
    }
}

fn free_addresses() -> Result<[SocketAddr; 2]> {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let (first, second) = (bind()?, bind()?);
    Ok([first.local_addr()?, second.local_addr()?])
}

/// A client with its own connections. Like h2load, it takes any certificate, as a peer brings its own.
pub fn agent() -> ureq::Agent {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    let tls = tls.disable_verification(true).build();
    let config = ureq::Agent::config_builder().tls_config(tls).proxy(None);
    config.timeout_global(Some(Duration::from_mins(1))).build().new_agent()
}

/// The reply to one review.
pub fn post(url: &str, review: &Value) -> Result<Vec<u8>> {
    let reply = agent().post(url).content_type("application/json").send(review.to_string());
    reply
        .and_then(|mut reply| reply.body_mut().read_to_vec())
        .with_context(|| format!("POST {url}"))
}

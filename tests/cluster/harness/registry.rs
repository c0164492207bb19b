//! A real image registry, Docker's own, and the images to put in it.

use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use serde_json::{Value, json};

use super::process::command;
use super::{Api, Network, Process, Scratch, eventually, merged, sha256, text};

/// The media types of an index, a manifest and a configuration.
pub type Format = [&'static str; 3];

pub const OCI: Format = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.config.v1+json",
];
pub const DOCKER: Format = [
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.container.image.v1+json",
];

/// Runs until dropped.
pub struct Registry {
    pub address: SocketAddr,
    pub scratch: Arc<Scratch>,
    network: Arc<Network>,
    process: Process,
    api: Api,
}

impl Registry {
    /// An empty registry on plain HTTP, open to all.
    pub fn start() -> Registry {
        Registry::serve(Arc::new(Scratch::new()), Arc::new(Network::claim()), |_| json!({}))
    }

    /// A second server for the same images, with more settings, which may depend on its address.
    pub fn view(&self, settings: impl FnOnce(SocketAddr) -> Value) -> Registry {
        Registry::serve(self.scratch.clone(), self.network.clone(), settings)
    }

    fn serve(
        scratch: Arc<Scratch>,
        network: Arc<Network>,
        settings: impl FnOnce(SocketAddr) -> Value,
    ) -> Registry {
        let address = network.free_address();
        let config = json!({
            "version": "0.1",
            "log": {"level": "error"},
            "http": {"addr": address, "secret": "test"},
            "storage": {"filesystem": {"rootdirectory": scratch.path("images")}},
        });
        let name = format!("registry-{}", address.ip());
        let config = scratch.write(&name, merged(config, settings(address)).to_string());
        let log = scratch.path(&format!("{name}.log"));
        let mut process = Process::spawn(&command("docker-registry", ["serve", &config]), log);
        process.wait_until("the registry listens", || TcpStream::connect(address).is_ok());
        let api = Api::new(&format!("http://{address}"), "", "");
        Registry { address, scratch, network, process, api }
    }

    /// The requests that usher has made so far, as `GET /path`, from the access log.
    pub fn requests_of_usher(&self) -> Vec<String> {
        // A line is written after its reply, so this waits for one that was asked for later.
        let mark = format!("/v2/?mark={}", fastrand::u64(..));
        self.api.try_get(&mark);
        let log = eventually("the log is written", || {
            Some(self.process.log()).filter(|it| it.contains(&mark))
        });
        let lines = log.lines().filter(|line| line.contains("\"usher/"));
        lines.map(|line| line.split('"').nth(1).unwrap().replace(" HTTP/1.1", "")).collect()
    }

    /// Pushes `REPOSITORY:TAG` as an index of these platforms, and gives the name to pull it by.
    pub fn push(&self, name: &str, platforms: &[&str]) -> String {
        let (repository, tag) = name.split_once(':').unwrap();
        let entries = platforms.iter().map(|platform| self.image(repository, OCI, platform));
        self.tag(repository, tag, &index(OCI, entries.collect()))
    }

    /// Pushes the image of one platform, as `linux/arm64/v8`, and gives its entry for an index.
    pub fn image(&self, repository: &str, format: Format, platform: &str) -> Value {
        let entry = self.untagged(repository, &self.manifest(repository, format, platform));
        merged(entry, json!({"platform": platform_fields(platform)}))
    }

    /// Pushes a configuration for one platform, and gives a manifest for it.
    pub fn manifest(&self, repository: &str, format: Format, platform: &str) -> Value {
        let config = merged(platform_fields(platform), json!({"author": repository}));
        let config = descriptor(format[2], &config, self.blob(repository, &config));
        json!({"schemaVersion": 2, "mediaType": format[1], "config": config, "layers": []})
    }

    /// Pushes an index or a manifest by its digest, and gives its entry for an index.
    pub fn untagged(&self, repository: &str, manifest: &Value) -> Value {
        let digest = sha256(manifest.to_string());
        self.tag(repository, &digest, manifest);
        descriptor(text(&manifest["mediaType"]), manifest, digest)
    }

    /// Pushes an index or a manifest under a tag, and gives the name to pull it by.
    pub fn tag(&self, repository: &str, tag: &str, manifest: &Value) -> String {
        let path = format!("/v2/{repository}/manifests/{tag}");
        self.api.send("PUT", &path, text(&manifest["mediaType"]), manifest).ok();
        format!("{}/{repository}:{tag}", self.address)
    }

    fn blob(&self, repository: &str, content: &Value) -> String {
        let started = self.api.open("POST", &format!("/v2/{repository}/blobs/uploads/"), "", "");
        let location = started.unwrap().headers()["location"].to_str().unwrap().to_owned();
        let digest = sha256(content.to_string());
        let path = format!("{}&digest={digest}", location.strip_prefix(&self.api.url).unwrap());
        self.api.send("PUT", &path, "application/octet-stream", content).ok();
        digest
    }
}

pub fn index(format: Format, entries: Vec<Value>) -> Value {
    json!({"schemaVersion": 2, "mediaType": format[0], "manifests": entries})
}

fn descriptor(media_type: &str, content: &Value, digest: String) -> Value {
    json!({"mediaType": media_type, "digest": digest, "size": content.to_string().len()})
}

fn platform_fields(platform: &str) -> Value {
    ["os", "architecture", "variant"].into_iter().zip(platform.split('/')).collect()
}

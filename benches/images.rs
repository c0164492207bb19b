//! `usher images` beside a loop over `crane manifest`, with a real registry that is slow to answer.
#![allow(clippy::indexing_slicing)]

mod support;

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use serde_json::{Value, json};
use support::figures::{cell, print_table};
use support::harness::{OCI, Registry, Run, USHER, items, pod};

#[derive(Parser)]
struct Options {
    /// How many distinct images to push, each to a repository of its own
    #[arg(long, default_value_t = 1000)]
    images: usize,
    /// The milliseconds that the registry takes for each request
    #[arg(long, default_value_t = 50)]
    delay: u64,
    #[command(flatten)]
    _cargo: support::FromCargo,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let registry = Registry::start();
    let host = delay(registry.address, Duration::from_millis(options.delay))?.to_string();
    let push = |number: usize| {
        let repository = format!("team/app-{number}");
        // One in four is a single manifest, whose platform takes one more request.
        match number % 4 {
            0 => {
                registry.tag(&repository, "1", &registry.manifest(&repository, OCI, "linux/amd64"))
            }
            _ => registry.push(&format!("{repository}:1"), &["linux/amd64", "linux/arm64"]),
        };
        format!("{host}/{repository}:1")
    };
    let images = Vec::from_iter((0..options.images).map(push));
    let pods = images.iter().enumerate().map(|(at, image)| {
        pod("shop", &format!("p{at}"), json!({"containers": [{"name": "main", "image": image}]}))
    });
    let pods =
        registry.scratch.write("pods.json", String::from_iter(pods.map(|it| format!("{it}\n"))));
    let at_home = |program| {
        let mut command = Command::new(program);
        command.env("HOME", registry.scratch.path("home")).env_remove("XDG_CACHE_HOME");
        command
    };

    let started = Instant::now();
    images
        .iter()
        .for_each(|image| drop(at_home("crane").args(["manifest", "--insecure", image]).ok()));
    let crane = started.elapsed().as_secs_f64();
    let mut rows =
        vec![vec!["crane manifest, in a loop".into(), cell(crane, 2), "1.0".into(), "-".into()]];
    for run in ["usher images", "usher images, again"] {
        let (before, started) = (registry.requests_of_usher().len(), Instant::now());
        let flags = ["images", "-o", "json", "-f", &pods, "--insecure-registry", &host];
        let report: Value = serde_json::from_str(&at_home(USHER).args(flags).ok())?;
        let seconds = started.elapsed().as_secs_f64();
        let supported = items(&report["workloads"]).filter(|it| it["supported"] == true).count();
        ensure!(supported == options.images - options.images.div_ceil(4), "the answer is wrong");
        let requests = registry.requests_of_usher().split_off(before);
        let fetches = requests.iter().filter(|request| request.starts_with("GET")).count();
        rows.push(vec![
            run.into(),
            cell(seconds, 2),
            cell(crane / seconds, 1),
            fetches.to_string(),
        ]);
    }
    print_table(&["", "seconds", "times as fast", "GET requests"], 1, rows);
    Ok(())
}

/// Starts a proxy that holds back each HTTP request. crane tries TLS first, which is not held back.
fn delay(registry: SocketAddr, delay: Duration) -> io::Result<SocketAddr> {
    const TLS_HANDSHAKE: u8 = 22;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let forward = move |mut client: TcpStream| -> io::Result<()> {
        let mut server = TcpStream::connect(registry)?;
        client.set_nodelay(true)?;
        let (mut replies, mut to_client) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut replies, &mut to_client));
        let mut buffer = [0; 16 << 10];
        while let length @ 1.. = client.read(&mut buffer)? {
            let request = buffer.split_at(length).0;
            if request.first() != Some(&TLS_HANDSHAKE) {
                thread::sleep(delay);
            }
            server.write_all(request)?;
        }
        server.shutdown(Shutdown::Both)
    };
    thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|client| drop(thread::spawn(move || forward(client))))
    });
    Ok(address)
}

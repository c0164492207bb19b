//! Large reviews, many at once, and clients that stall or hoard connections.

use std::io::Write;
use std::thread;

use serde_json::json;

use crate::client::{captured, connect, get, is_closed, patched};
use crate::server::{Folder, Server, eventually, policy, to_pool};

const LIMIT: usize = 40 << 20;
const MAX_CONNECTIONS: usize = 512;

/// A review of exactly `bytes`, padded as the API server would send an annotation full of `<`.
fn review_of(bytes: usize) -> String {
    let mut review = captured("deployment-pod");
    review["request"]["object"]["metadata"]["annotations"] = json!({"padding": "PADDING"});
    let review = review.to_string();
    let room = bytes - (review.len() - "PADDING".len());
    review.replace("PADDING", &(r"\u003c".repeat(room / 6) + &"x".repeat(room % 6)))
}

/// Posts as the API server does, but with no pause and no limit on retries.
fn is_placed_in_the_end(server: &Server, review: &str) {
    eventually("the review is decided", || {
        let reply = server.client().post("/mutate", review);
        !reply.asks_to_retry() && {
            let small = captured("deployment-pod");
            assert!(reply.response()["patch"].is_string());
            assert_eq!(reply.response()["uid"], small["request"]["uid"]);
            true
        }
    });
}

#[test]
fn forty_mebibytes_are_served_and_one_byte_more_is_refused_unread() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    is_placed_in_the_end(&server, &review_of(LIMIT));

    let mut client = server.client();
    client.send_head("/mutate", LIMIT + 1);
    let reply = client.reply().unwrap();
    assert_eq!((reply.status, reply.body.trim()), (413, "the review is larger than 40 MiB"));
    assert_eq!(server.metric("usher_buffered_bytes"), Some(0.0));
}

#[test]
fn many_huge_reviews_at_once_fit_in_memory_and_small_ones_are_never_turned_away() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let (huge, small) = (review_of(36_000_000), captured("deployment-pod"));
    let medium = review_of(100_000);
    thread::scope(|scope| {
        let send = || server.client().post("/mutate", &huge);
        let senders: Vec<_> = (0..16).map(|_| scope.spawn(send)).collect();
        let mut client = server.client();
        while !senders.iter().all(|sender| sender.is_finished()) {
            let pod = patched(&small, &client.review("/mutate", &small));
            assert_eq!(pod["spec"]["nodeSelector"]["pool"], "blue");
            assert!(client.post("/mutate", &medium).response()["patch"].is_string());
        }
        for reply in senders.into_iter().map(|sender| sender.join().unwrap()) {
            assert!(reply.asks_to_retry() || reply.response()["patch"].is_string(), "{reply:?}");
        }
    });
    is_placed_in_the_end(&server, &huge);
    server.assert_peak_memory_fits();
}

#[test]
fn stalled_senders_cannot_starve_the_budget() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let stall_after = |bytes| {
        let mut client = server.client();
        client.send_head("/mutate", LIMIT);
        client.send(&vec![b' '; bytes]);
        client
    };
    let _promises: Vec<_> = (0..50).map(|_| stall_after(1)).collect();
    let huge = review_of(36_000_000);
    assert_eq!(server.client().post("/mutate", &huge).status, 200, "a promise holds no memory");

    let _hoards = [stall_after(3 << 20), stall_after(4 << 20)];
    is_placed_in_the_end(&server, &huge);
    server.assert_peak_memory_fits();
}

#[test]
fn a_large_reply_counts_against_the_budget_until_it_is_read() {
    let folder = Folder::new();
    // Few, long entries fill the sockets quickly, well before usher gives up on the client.
    let prefix = vec!["x".repeat(60); 4].join(".");
    let toleration = |n| json!({"key": format!("{prefix}/{n:060}"), "value": "v".repeat(60)});
    let inject = json!({"tolerations": Vec::from_iter((0..1000).map(toleration))});
    let server = folder
        .serve_policies(&[policy("many", json!({"match": {"allPods": true}, "inject": inject}))]);
    let (mut client, body) = (server.client(), captured("bare-pod").to_string());
    let patch = client.post("/mutate", &body).response()["patch"].as_str().unwrap().len();
    assert!(patch > 100_000, "{patch} bytes");
    let mut clients = Vec::new();
    let answered = || server.metric(r#"usher_review_duration_seconds_count{hook="mutate"}"#);
    let mut last_count = answered();
    eventually("the server is stuck on a reply, which is charged", || {
        let before = answered();
        let is_charged = |_| server.metric("usher_buffered_bytes") > Some(patch as f64);
        let is_stuck_on_one = (0..10).all(is_charged) && answered() == before;
        // A connection may stall with only a reply's end left, which TLS holds, so another one tries.
        if !is_stuck_on_one && std::mem::replace(&mut last_count, before) == before {
            let mut client = server.client();
            // Far more replies than the sockets' buffers hold, so that the server is left with one.
            for _ in 0..100 {
                client.send_head("/mutate", body.len());
                client.send(body.as_bytes());
            }
            clients.push(client);
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        is_stuck_on_one
    });
    drop(clients);
    eventually("the reply is dropped", || server.metric("usher_buffered_bytes") == Some(0.0));
}

#[test]
fn stalled_handshakes_and_bodies_time_out() {
    let folder = Folder::new();
    let server = folder.serve(&[]);
    let (mut silent, mut half) =
        (connect(server.address).unwrap(), connect(server.address).unwrap());
    half.write_all(&[0x16, 3, 1, 2, 0]).unwrap();
    let mut slow = server.client();
    slow.send_head("/mutate", 5000);
    slow.send(b"{");

    assert!(is_closed(&mut silent) && is_closed(&mut half));
    assert_eq!(slow.reply().unwrap().status, 408);
    assert!(slow.is_closed());
}

#[test]
fn a_chunked_body_is_read_like_any_other() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let mut client = server.client();
    client.send(b"POST /mutate HTTP/1.1\r\nhost: usher\r\ntransfer-encoding: chunked\r\n\r\n");
    for chunk in review_of(100_000).as_bytes().chunks(7000).chain([&[][..]]) {
        client.send(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    assert!(client.reply().unwrap().response()["patch"].is_string());
}

#[test]
fn one_connection_too_many_displaces_the_one_unused_for_longest() {
    let folder = Folder::new();
    let server = folder.serve(&[]);
    let review = captured("bare-pod");
    let (mut in_use, mut unused) = (server.client(), server.client());
    let open = |count: usize| {
        eventually("they are accepted", || server.metric("usher_connections") == Some(count as f64))
    };
    let _hoard: Vec<_> = (2..MAX_CONNECTIONS).map(|_| server.client()).collect();
    open(MAX_CONNECTIONS);
    in_use.review("/mutate", &review);

    let mut newcomer = server.client();
    assert!(unused.is_closed());
    for client in [&mut newcomer, &mut in_use] {
        assert_eq!(client.review("/mutate", &review)["allowed"], true);
    }
    open(MAX_CONNECTIONS);
}

#[test]
fn stalled_connections_on_both_ports_fit_in_memory_and_lock_nobody_out() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let head = |length: usize| {
        let padding = "x".repeat(15_000);
        format!(
            "POST /mutate HTTP/1.1\r\nhost: usher\r\nx: {padding}\r\ncontent-length: {length}\r\n"
        )
    };
    let stall = |at: usize| {
        let length = if at.is_multiple_of(12) { 1_000_000 } else { 32_000 };
        let body = format!(r#"{{"namespace":"n{at}"{}"#, " ".repeat(length - 100));
        let mut client = server.client();
        client.send((head(length) + "\r\n" + &body).as_bytes());
        client
    };
    let _bodies: Vec<_> = (0..MAX_CONNECTIONS + 100).map(stall).collect();
    let stall_in_headers = |_| {
        let mut socket = connect(server.admin).unwrap();
        socket.write_all(head(1).as_bytes()).unwrap();
        socket
    };
    let mut probes: Vec<_> = (0..300).map(stall_in_headers).collect();

    assert!(is_closed(&mut probes[0]));
    assert_eq!(get(server.admin, "/readyz").status, 200);
    assert_eq!(server.pool(), "blue");
    is_placed_in_the_end(&server, &review_of(500_000));
    server.assert_peak_memory_fits();
}

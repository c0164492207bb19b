//! Captured reviews in, answers and log records out.

use serde_json::{Value, json};

use crate::client::{captured, get, patched};
use crate::server::{Folder, eventually, to_pool};

const CREATIONS: [&str; 7] = [
    "bare-pod",
    "cronjob-pod",
    "daemonset-pod",
    "deployment-pod",
    "dry-run",
    "gpu-limits-only",
    "statefulset-pod",
];

fn with_object(review: &Value, object: Value) -> Value {
    let mut review = review.clone();
    review["request"]["object"] = object;
    review
}

#[test]
fn each_captured_pod_is_placed_once_then_validated_and_nothing_is_logged() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let (mut client, records) = (server.client(), server.log().len());
    for name in CREATIONS {
        let review = captured(name);
        let pod = patched(&review, &client.review("/mutate", &review));
        assert_eq!(pod["spec"]["nodeSelector"]["pool"], "blue", "{name}");

        let again = with_object(&review, pod);
        for path in ["/mutate", "/validate"] {
            let response = client.review(path, &again);
            assert_eq!((&response["allowed"], &response["patch"]), (&json!(true), &Value::Null));
        }
    }
    let update = client.review("/mutate", &captured("update-add-toleration"));
    assert_eq!((&update["allowed"], &update["patch"]), (&json!(true), &Value::Null));
    // The log is written in order, so once this is there, anything earlier is too.
    client.post("/mutate", "no review");
    eventually("it is logged", || !server.logged("request rejected").is_empty());
    assert_eq!(server.log().len(), records + 1);
}

#[test]
fn a_refusal_is_a_200_that_names_the_policy_and_is_logged() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let unplaced = captured("deployment-pod");
    let mut clashing = unplaced.clone();
    clashing["request"]["object"]["spec"]["nodeSelector"] = json!({"pool": "red"});

    for (hook, review) in [("mutate", &clashing), ("validate", &unplaced)] {
        let response = server.client().review(&format!("/{hook}"), review);
        assert_eq!(response["allowed"], false);
        assert!(response["status"]["message"].to_string().contains("blue"), "{response}");

        let latest = || server.logged("refused").pop().unwrap_or_default();
        eventually("it is logged", || latest()["hook"] == hook);
        let record = latest();
        assert_eq!((&record["hook"], &record["namespace"]), (&json!(hook), &json!("shop")));
        assert_eq!(
            (&record["uid"], &record["reason"]),
            (&response["uid"], &response["status"]["message"])
        );
    }
}

#[test]
fn audit_and_warn_change_nothing_and_log_one_record_each() {
    let in_mode = |pool, mode| {
        let mut policy = to_pool(pool);
        policy["spec"]["mode"] = json!(mode);
        policy
    };
    let folder = Folder::new();
    let server = folder.serve_policies(&[in_mode("blue", "Audit"), in_mode("green", "Warn")]);
    let response = server.client().review("/mutate", &captured("deployment-pod"));
    assert_eq!((&response["allowed"], &response["patch"]), (&json!(true), &Value::Null));
    assert_eq!(response["warnings"].as_array().unwrap().len(), 1);

    eventually("both are logged", || server.logged("audit").len() >= 2);
    let records = server.logged("audit");
    let fields = |record: &Value| json!([record["policy"], record["mode"], record["namespace"]]);
    let records: Vec<_> = records.iter().map(fields).collect();
    assert_eq!(records, [json!(["blue", "Audit", "shop"]), json!(["green", "Warn", "shop"])]);
}

#[test]
fn what_is_no_review_gets_a_400_and_the_connection_stays_usable() {
    let folder = Folder::new();
    let server = folder.serve(&[]);
    let mut client = server.client();
    let whole = captured("bare-pod").to_string();
    let bodies: [&[u8]; 6] =
        [b"", b"{}", b"[]", b"\xff\xfe", br#"{"request":null}"#, &whole.as_bytes()[..20]];
    for body in bodies {
        assert_eq!(client.post("/mutate", body).status, 400, "{}", body.escape_ascii());
    }
    let wrong_path = client.post("/nowhere", "");
    client.send(b"GET /mutate HTTP/1.1\r\nhost: usher\r\n\r\n");
    for (reply, status) in [(wrong_path, 404), (client.reply().unwrap(), 405)] {
        assert!(reply.status == status && reply.body.contains("POST /mutate"), "{reply:?}");
    }
    assert_eq!(client.post("/mutate", &whole).response()["allowed"], true);
}

#[test]
fn the_plain_http_port_admits_nothing() {
    let folder = Folder::new();
    let reply = get(folder.serve(&[]).admin, "/mutate");
    assert!(reply.status == 404 && reply.body.contains("/readyz"), "{reply:?}");
}

//! The log never quotes a value from a review that cannot be read.

use serde_json::json;

use crate::client::captured;
use crate::server::{Folder, eventually, to_pool};

const CANARY: &str = "canary-7f3a";

#[test]
fn the_log_gives_the_type_of_an_unreadable_value_and_not_the_value() {
    let folder = Folder::new();
    let server = folder.serve_policies(&[to_pool("blue")]);
    let mut review = captured("deployment-pod");
    review["request"]["object"]["spec"]["containers"] = CANARY.into();
    assert_eq!(server.client().review("/mutate", &review)["allowed"], false);
    server.client().post("/mutate", json!({"request": CANARY}).to_string());

    let log = || json!(server.log()).to_string();
    eventually("both are logged", || log().matches("invalid type: string").count() == 2);
    assert!(!log().contains(CANARY), "{}", log());
}

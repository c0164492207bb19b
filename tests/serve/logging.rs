//! A log that nobody reads.

use crate::client::{captured, get};
use crate::server::{Folder, to_pool};

#[test]
fn a_stalled_log_reader_stops_neither_requests_nor_shutdown_and_dropped_lines_are_counted() {
    let folder = Folder::new();
    folder.write_policies(&[to_pool("blue")]);
    let mut server = folder.serve_with_unread_log(&["-p", "policies"]);
    let (mut client, unplaced) = (server.client(), captured("bare-pod").to_string());
    assert_eq!(server.metric("usher_log_lines_dropped_total"), Some(0.0));
    // More refusals than the pipe and usher's own queue can hold.
    for _ in 0..8_000 {
        assert_eq!(client.post("/validate", &unplaced).response()["allowed"], false);
    }
    assert!(server.metric("usher_log_lines_dropped_total") > Some(0.0));
    assert_eq!(get(server.admin, "/readyz").status, 200);
    server.signal("INT");
    assert!(server.wait().success());
}

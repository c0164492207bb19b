//! Snapshots as people save them.

use serde_json::Value;

use crate::support::{Run, run, usher};
use crate::world::EXAMPLE;

fn drift(snapshot: impl Into<Vec<u8>>) -> Run {
    run(usher().args(["drift", "--snapshot", "-", "-o", "json"]).write_stdin(snapshot))
}

/// As YAML, as indented JSON, and its items.
fn example() -> (String, String, Vec<Value>) {
    let yaml =
        std::fs::read_to_string(format!("{}/{EXAMPLE}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let list: Value = serde_saphyr::from_str(&yaml).unwrap();
    (yaml, format!("{list:#}"), list["items"].as_array().unwrap().clone())
}

#[test]
fn every_way_of_saving_gives_the_same_result() {
    let (yaml, json, items) = example();
    let expected = drift(yaml.clone());
    assert_eq!(expected.code, 1, "{expected:?}");
    let lines: Vec<String> = items.iter().map(Value::to_string).collect();
    let mut forms = vec![
        lines.join("\n").into_bytes(),
        lines.join("\n---\n").into_bytes(),
        // As `>>` leaves them.
        format!("{json}\n{json}").into_bytes(),
        format!("{yaml}{yaml}").into_bytes(),
    ];
    for text in [yaml, json] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        forms.push(windows.encode_utf16().flat_map(u16::to_le_bytes).collect());
        forms.extend([windows.into_bytes(), text.into_bytes()]);
    }
    for (at, form) in forms.into_iter().enumerate() {
        let run = drift(form);
        assert_eq!((run.stderr.as_str(), &run.stdout), ("", &expected.stdout), "form {at}");
    }
}

#[test]
fn a_snapshot_that_is_cut_short_or_is_none_is_refused() {
    let (yaml, json, _) = example();
    let head = |text: &str| text.lines().take(40).collect::<Vec<_>>().join("\n");
    for (text, cause) in [
        (head(&json), "<stdin>:40: the JSON is cut short"),
        (head(&yaml), "<stdin>:2: this List has no kind: is the file cut short?"),
        ("NAME    READY\nweb-0   1/1\n".to_owned(), "<stdin>:1: not a Kubernetes object"),
        (String::new(), "it was made without nodes, pods"),
    ] {
        let run = drift(text);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn a_snapshot_that_was_pasted_from_a_page_says_what_to_remove() {
    for (text, cause) in [
        ("```yaml\nkind: List\n```\n", "s.yaml:1: this is a Markdown fence"),
        ("apiVersion:\u{a0}v1\n", "s.yaml:1: this line has a no-break space"),
        ("// nodes\n{}\n", "s.yaml:1: neither JSON nor YAML has `//` comments"),
    ] {
        crate::support::run_in(&[("s.yaml", text)], "drift --snapshot s.yaml").stopped(2, &[cause]);
    }
}

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn read(text: &str) -> Value {
    check_printable(text).unwrap();
    super::read(text).unwrap()
}

#[test]
fn edits_keep_comments_and_layout() {
    #[rustfmt::skip]
    let cases = [
        ("# top\na:\n    b: 0644 # mode\n\n# next\nc: 'x'", "# top\na:\n    b: 0644 # mode\n    d:\n    - e: \"y\"\n\n# next\nc: 'x'\n"),
        ("a:\r\n  - 1 # one\r\nb: 1\r\n", "a:\r\n  - 1 # one\r\n  - c: 1\r\n    d: 2\r\nb: 1\r\n"),
        ("a:\n- b: 1 # one\nc: 1\n", "a:\n- b: 1 # one\n  d: 2\n- 3\nc: 1\ne: 4\n"),
        ("a:\n# why\n-   b: 1\n", "a:\n# why\n-   b: 1\n- 3\n"),
        ("a: {b: [1]} # flow\n", "a: {b: [1, 2], c: {d: e}} # flow\n"),
        ("#\na:\nb: []\nc: ~\nd:\n", "#\na:\n  x: 1\nb:\n- 1\nc: 1\nd:\ne: 1\n"),
        ("#\na:\n  b: |\n    # text\n  # note\nc: 1\n", "#\na:\n  b: |\n    # text\n  d: 1\n  # note\nc: 1\n"),
        ("#\na:\n  b: |+\n    text\n\nc: 1\n", "#\na:\n  b: |+\n    text\n\n  d: 1\nc: 1\n"),
        ("#\na: >\n  text\nb: 1\n", "#\na: 1\nb: 1\n"),
        ("#\na: 1 # gone\nb: é\nc: [1, 2]\n", "#\nb: é\nc:\n- 1\n"),
        ("#\na: &a\n  b: 1\nc: *a\n", "#\na: &a\n  b: 1\n  d: 2\nc:\n  b: 1\n"),
        ("#\na: &a\n  b: 1\nc: *a\n", "#\na: &a\n  b: 1\nc:\n  b: 1\n  d: 2\n"),
        ("#\na: &a {b: 1}\nc:\n  <<: *a\n", "#\na: &a {b: 1}\nc:\n  <<: *a\n  b: 2\n"),
    ];
    for (before, after) in cases {
        assert_eq!(rewrite(before, &read(after)), after);
    }
}

fn values(text: &'static str) -> impl Strategy<Value = Value> {
    let words =
        ["", "y", "No", "0644", "1e3", "1_0", "~", "<<", "---", "a: b", "\u{85}\u{2028}\x7f"];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        prop::sample::select(words.to_vec()).prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    let tree = leaf.prop_recursive(4, 24, 3, move |inner| {
        let entries = prop::collection::vec((text, inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            entries.prop_map(Value::from_iter)
        ]
    });
    tree.prop_map(|tree| json!({"root": tree}))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn what_is_written_reads_back(value in values("(?s).{0,3}")) {
        prop_assert_eq!(read(&document(&value)), value);
    }

    #[test]
    fn any_change_is_made_in_place(before in values("[ab]"), after in values("[ab]"), is_flow: bool) {
        let typed = if is_flow { write::flow(&before) } else { document(&before) };
        let edited = rewrite(&format!("# kept\n{typed}"), &after);
        prop_assert!(edited.starts_with("# kept\n"), "{typed} became {edited}");
        prop_assert_eq!(read(&edited), after);
    }
}

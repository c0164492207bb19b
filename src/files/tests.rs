//! Expected values here are what kubectl 1.34 gives for the same text.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::*;

fn documents(bytes: impl AsRef<[u8]>) -> Result<Vec<Document>, Diagnostic> {
    File::read("f.yaml", bytes.as_ref())?.documents().collect()
}

fn values(bytes: impl AsRef<[u8]>) -> Value {
    documents(bytes).unwrap().into_iter().map(|document| document.value).collect()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    documents(bytes).unwrap_err().to_string()
}

#[test]
fn scalars_mean_what_they_do_to_kubectl() {
    let text = "[0644, 0o17, 0x_1f, 0b11, 09, 1_000, +1, -0, 1.0, 1e3, .5, 1e21, yes, Off, ~, '1',
        2001-01-01, 1:20, 1e999, -inf, 0x+1, =, <<, !foo 1, !!str 1, !!int '3', !!binary aGk=]";
    #[rustfmt::skip]
    let expected = json!([420, 15, 31, 3, 9, 1000, 1, 0, 1, 1000, 0.5, 1e21, true, false, null, "1",
        "2001-01-01", "1:20", "1e999", "-inf", "0x+1", "=", "<<", "1", "1", 3, "hi"]);
    assert_eq!(values(text)[0], expected);
    assert_eq!(values("{on: 1, 010: 2, 1.50: 3}"), json!([{"true": 1, "8": 2, "1.5": 3}]));
    assert_eq!(values("a: ${NAME}\nb: |\n  c"), json!([{"a": "${NAME}", "b": "c\n"}]));
}

#[test]
fn the_later_key_wins_and_is_reported_unless_it_overrides_a_merge() {
    let text = "a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nv: {p: 0, <<: *a}\nw: {<<: [*a, *b], q: 5}\nb: 3\n";
    let document = documents(text).unwrap().remove(0);
    assert_eq!(document.value["v"], json!({"p": 1, "q": 1}));
    assert_eq!(document.value["w"], json!({"p": 1, "q": 5, "r": 2}));
    assert_eq!(document.value["b"], 3);
    assert_eq!(
        Errors(document.repeated_keys).to_string(),
        "f.yaml:3: the key `p` is given again by this `<<`\nf.yaml:5: the key `b` is given twice"
    );
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_documents() {
    let yaml = "---\n# nothing\n--- # first\na: é😀\n...\n---\n---\nb: |\n  c\n---\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{yaml}").encode_utf16().flat_map(bytes).collect()
    };
    let forms = [
        yaml.into(),
        yaml.replace('\n', "\r\n").into(),
        format!("\u{feff}{yaml}").into(),
        yaml.replace("b:", "\u{feff}b:").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        br#"{"a":"\u00e9\ud83d\ude00"}{"b": "c\n"}"#.into(),
        "{\n\t\"a\": \"é😀\",\n}\n---\n{\"b\": \"c\\n\"}\n".into(),
    ];
    for form in forms {
        assert_eq!(values(&form), json!([{"a": "é😀"}, {"b": "c\n"}]), "{form:?}");
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases: [(&[u8], &str); 17] = [
        (b"a: 1\n---\nb:\n\tc: 1\n", "f.yaml:4: invalid YAML: tab"),
        (b"a: 1\n--- b\n", "f.yaml:2: only a comment may follow"),
        (b"a: 1\n...\nb: 1\n", "f.yaml:3: kubectl would ignore this document"),
        (b"a: 1\nb: caf\xe9\n", "f.yaml:2: not UTF-8"),
        (b"a: 1\nb: \x1b[0m\n", "f.yaml:2: the control character U+001B"),
        (b"a: .inf\n", "f.yaml:1: `.inf` is a number"),
        (b"a: {<<: 1}\n", "f.yaml:1: `<<` needs a map"),
        (b"a: &a [*a]\n", "f.yaml:1: this alias is inside its own anchor"),
        (b"a: 1\nb: {{ .Values.b }}\n", "f.yaml:2: this is an unrendered Helm template"),
        (b"{{- if .Values.a }}\na: 1\n{{- end }}\n", "f.yaml:1: this is an unrendered Helm"),
        (b"a:\n{% if b %}\n  c: 1\n", "f.yaml:2: this is an unrendered Jinja"),
        (b"```yaml\na: 1\n```\n", "f.yaml:1: this is a Markdown fence"),
        (b"a: 1\nb:\xc2\xa02\nc: 3\n", "f.yaml:2: this line has a no-break space"),
        (b"{\n// why\n\"a\": 1}", "f.yaml:2: neither JSON nor YAML has `//` comments"),
        (b"{{/*\na: b\nc\nd\ne: f\n*/}}\n", "f.yaml:1: this is an unrendered Helm"),
        (b"a: '{{ b }}'\n c: 1\n", "f.yaml:2: invalid YAML"),
        (b"{\n\"a\": 1\n\"b\": 2}", "f.yaml:3: invalid JSON: expected `,` or `}`"),
    ];
    for (text, expected) in cases {
        assert!(error(text).starts_with(expected), "{} is not {expected}", error(text));
    }
}

#[test]
fn nesting_and_aliases_are_limited() {
    assert!(error(format!("{}{}", "[".repeat(200), "]".repeat(200))).contains("128 levels"));
    assert!(documents("[".repeat(100_000)).is_err());
    let chain = |levels: usize, width: usize| {
        let level = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(width));
        format!("a0: &a0 x\n{}", (1..levels).map(level).collect::<String>())
    };
    assert!(error(chain(12, 9)).contains("aliases expand past the limit"));
    assert!(error(chain(200, 1)).contains("128 levels"));
}

#[test]
fn a_field_leads_back_to_its_line() {
    let text = "a: 1\n---\nkind: PodList\napiVersion: v1\nitems:\n- &p\n  x: 1\n- <<: *p\n  z:\n  - 1\n  - 2\n";
    let pod = documents(text).unwrap().remove(1).into_objects().remove(1);
    assert_eq!(pod.value, json!({"apiVersion": "v1", "kind": "Pod", "x": 1, "z": [1, 2]}));
    let lines = [&["x"][..], &["z", "1"], &["z", "absent"]].map(|p| pod.origin.within(p).line());
    assert_eq!((pod.origin.to_string().as_str(), lines), ("f.yaml:8", [7, 11, 9]));
    let error = pod.origin.within(["z"]).diagnostic("bad");
    assert_eq!(format!("{error:#}"), "f.yaml:9: bad");
}

#[test]
fn a_stream_gives_the_same_objects_and_places_the_visitors_error() {
    let text = "apiVersion: v1\nkind: NodeList\nitems:\n- a: 0644\n- b: é\n---\n---\nkind: Pod\n";
    let mut seen = Vec::new();
    let keep = |value| {
        seen.push(value);
        Ok::<(), &str>(())
    };
    stream_objects("f.yaml", text.as_bytes(), keep).unwrap();
    let objects = documents(text).unwrap().into_iter().flat_map(Document::into_objects);
    assert_eq!(seen, objects.map(|object| object.value).collect::<Vec<_>>());
    let error = stream_objects("f.yaml", text.as_bytes(), |_| Err("no")).unwrap_err();
    assert_eq!(error.to_string(), "f.yaml:4: no");
}

#[test]
fn a_config_map_volume_is_read_once() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::create_dir_all(at("..2027_01_02/team")).unwrap();
    for name in ["..2027_01_02/a.yaml", "..2027_01_02/team/b.YML", "notes.txt"] {
        fs::write(at(name), "a: 1").unwrap();
    }
    let links = [("..data", "..2027_01_02"), ("a.yaml", "..data/a.yaml"), ("team", "..data/team")];
    for (name, target) in links.into_iter().chain([(".#a.yaml", "editor-lock"), ("loop", ".")]) {
        symlink(target, at(name)).unwrap();
    }
    assert_eq!(find(&[at(""), at("a.yaml")]).unwrap(), [at("a.yaml"), at("team/b.YML")]);
    symlink("gone", at("dead.yaml")).unwrap();
    assert!(find(&[at("")]).unwrap_err().to_string().contains("dead.yaml: No such file"));
}

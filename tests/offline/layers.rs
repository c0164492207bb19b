//! The shape of the source: its layers, its pure modules, its doc comments and its type names.

mod source;

use std::collections::{BTreeMap, BTreeSet};

use source::{ModulePath, SOURCES, Source};

/// A module may import only from those before it.
#[rustfmt::skip]
const LAYERS: [&str; 19] = [
    "redact", "yaml", "placement", "workload", "policy", "state", "engine", "manifest", "scheduler",
    "admission", "registration", "report", "render", "files", "tls", "cluster", "registry", "server",
    "cli",
];
const LAST_PURE_LAYER: &str = "render";

/// Paths that lead to I/O, threads, a runtime or a clock.
#[rustfmt::skip]
const IMPURE_PATHS: [&str; 22] = [
    "std::env", "std::fs", "std::io::stderr", "std::io::stdin", "std::io::stdout", "std::net::Tcp",
    "std::net::Udp", "std::os", "std::process", "std::thread", "std::time::Instant",
    "std::time::SystemTime", "io::stderr", "io::stdin", "io::stdout", 
    "anstream::", "axum::", "futures_util::", "hyper::", "kube::", "tokio::", "tracing::",
];
const IMPURE_WORDS: [&str; 6] = ["async", "await", "print", "println", "eprint", "eprintln"];

#[track_caller]
fn assert_none(what: &str, found: impl IntoIterator<Item = String>) {
    let found: BTreeSet<_> = found.into_iter().collect();
    assert!(found.is_empty(), "{} {what}:\n{}", found.len(), Vec::from_iter(found).join("\n"));
}

fn layer_of(module: &[String]) -> Option<usize> {
    let name = module.first()?;
    let layer = LAYERS.iter().position(|layer| layer == name);
    Some(layer.unwrap_or_else(|| panic!("the module `{name}` has no place in LAYERS")))
}

#[test]
fn a_module_imports_only_from_the_layers_before_it() {
    let imports = SOURCES.iter().flat_map(|file| file.imports().map(move |import| (file, import)));
    let backward = imports.filter(|(file, import)| {
        !file.module.is_empty() && layer_of(import) > layer_of(&file.module)
    });
    assert_none(
        "imports from a later layer",
        backward.map(|(file, import)| format!("{}: {}", file.name, import.join("::"))),
    );
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // A module's own file may use its children, which in turn may use what it defines.
    let imported = |file: &Source| -> BTreeSet<&ModulePath> {
        let homes = file.imports().map(|import| &source::home_of(&import).module);
        homes.filter(|home| !home.starts_with(&file.module)).collect()
    };
    let graph: BTreeMap<_, _> = SOURCES.iter().map(|file| (&file.module, imported(file))).collect();
    let reachable = |from| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![from]);
        while let Some(module) = next.pop() {
            next.extend(graph[module].iter().copied().filter(|&other| seen.insert(other)));
        }
        seen
    };
    let reach: BTreeMap<_, _> = graph.keys().map(|&module| (module, reachable(module))).collect();
    let circles = reach.iter().filter(|(module, reached)| reached.contains(*module)).map(
        |(module, reached)| {
            let members = reached.iter().filter(|other| reach[*other].contains(module));
            members.map(|member| member.join("::")).collect::<Vec<_>>().join(", ")
        },
    );
    assert_none("circles of imports", circles);
}

#[test]
fn a_pure_module_has_no_io_no_async_and_no_clock() {
    let last = layer_of(&[LAST_PURE_LAYER.into()]);
    let pure =
        SOURCES.iter().filter(|file| !file.module.is_empty() && layer_of(&file.module) <= last);
    let impure = pure.flat_map(|file| {
        let paths = file.paths.iter().map(|path| path.join("::")).filter(|path| {
            let reads_clock = path.ends_with("::now") || path.ends_with("::now_utc");
            reads_clock || IMPURE_PATHS.iter().any(|impure| path.starts_with(impure))
        });
        let words = file.tokens.iter().filter(|word| IMPURE_WORDS.contains(&word.as_str()));
        paths.chain(words.cloned()).map(|found| format!("{}: {found}", file.name))
    });
    assert_none("impure uses", impure);
}

#[test]
fn every_public_item_has_a_doc_comment() {
    const ITEMS: [&str; 8] =
        ["async ", "const ", "enum ", "fn ", "static ", "struct ", "trait ", "type "];
    let mut undocumented = Vec::new();
    for file in SOURCES.iter() {
        let is_public =
            |name: &str| file.types().all(|(defined, is_public)| defined != name || is_public);
        let (mut has_doc, mut in_attribute, mut in_private_impl) = (false, false, false);
        for (index, whole) in file.text.lines().enumerate() {
            let line = whole.trim();
            if whole.starts_with("impl") {
                in_private_impl = !line.split(|c: char| !c.is_alphanumeric()).all(is_public);
            }
            in_private_impl &= whole != "}";
            let is_item = line
                .strip_prefix("pub ")
                .is_some_and(|rest| ITEMS.iter().any(|item| rest.starts_with(item)));
            if is_item && !has_doc && !in_private_impl {
                undocumented.push(format!("{}:{}: {line}", file.name, index + 1));
            }
            in_attribute |= line.starts_with("#[");
            has_doc = line.starts_with("///")
                || line.contains("#[$doc]")
                || (has_doc && (in_attribute || line.starts_with("//")));
            in_attribute &= !line.ends_with(']');
        }
    }
    assert_none("public items with no doc comment", undocumented);
}

#[test]
fn a_type_name_is_defined_once() {
    let mut homes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for file in SOURCES.iter() {
        file.types().for_each(|(name, _)| homes.entry(name).or_default().push(&file.name));
    }
    assert!(homes.contains_key("PolicySet"), "the source was not read");
    let repeated = homes.iter().filter(|(_, files)| files.len() > 1);
    assert_none(
        "type names defined more than once",
        repeated.map(|(name, files)| format!("{name}: {}", files.join(", "))),
    );
}

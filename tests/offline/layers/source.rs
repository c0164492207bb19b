//! Reads `src/` just far enough to find each file's paths and types. It relies on rustfmt's layout.

use std::sync::LazyLock;

use walkdir::WalkDir;

use crate::support::ROOT;

/// The names between the `::` of a path.
pub type ModulePath = Vec<String>;

/// One file, without its unit tests.
pub struct Source {
    pub name: String,
    pub module: ModulePath,
    pub text: String,
    /// Its words and punctuation, without comments and literals.
    pub tokens: Vec<String>,
    /// Each path of two or more names, as it was typed, with the braces of a `use` multiplied out.
    pub paths: Vec<ModulePath>,
}

pub static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let root = format!("{ROOT}/src/");
    let files = WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let names = files.map(|file| file.path().to_str().unwrap().replace(&root, ""));
    let names = names
        .filter(|name| name.ends_with(".rs") && !name.ends_with("tests.rs") && name != "main.rs");
    names
        .map(|name| Source::new(&name, &std::fs::read_to_string(root.clone() + &name).unwrap()))
        .collect()
});

impl Source {
    fn new(name: &str, text: &str) -> Self {
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        let module =
            name.trim_end_matches(".rs").split('/').filter(|part| !["mod", "lib"].contains(part));
        let tokens = tokens(&text);
        let (mut paths, mut rest) = (Vec::new(), tokens.as_slice());
        while !rest.is_empty() {
            rest = read_paths(rest, Vec::new(), &mut paths);
        }
        paths.retain(|path| path.len() > 1);
        Self {
            name: format!("src/{name}"),
            module: module.map(Into::into).collect(),
            text,
            tokens,
            paths,
        }
    }

    /// The paths that lead into this crate, each from its root.
    pub fn imports(&self) -> impl Iterator<Item = ModulePath> {
        self.paths.iter().filter_map(|path| {
            let levels_up = path.iter().take_while(|name| *name == "super").count();
            let child = [&self.module, &path[..1]].concat();
            match path[0].as_str() {
                "crate" => Some(path[1..].to_vec()),
                "self" => Some([&self.module, &path[1..]].concat()),
                "super" => Some(
                    [&self.module[..self.module.len() - levels_up], &path[levels_up..]].concat(),
                ),
                _ => SOURCES
                    .iter()
                    .any(|file| file.module == child)
                    .then(|| [&self.module[..], path].concat()),
            }
        })
    }

    /// The name of each type and trait that it defines, and whether that is `pub`.
    pub fn types(&self) -> impl Iterator<Item = (&str, bool)> {
        self.text.lines().filter_map(|line| {
            let mut words = line.split_whitespace().skip_while(|word| word.starts_with("pub"));
            let keyword = words.next()?;
            // An indented `type` belongs to a trait.
            let defines = ["struct", "enum", "trait"].contains(&keyword)
                || (keyword == "type" && !line.starts_with(' '));
            let name = words.next()?.split(|c: char| !c.is_alphanumeric()).next()?;
            (defines && name.starts_with(char::is_uppercase))
                .then(|| (name, line.trim_start().starts_with("pub ")))
        })
    }
}

/// The file that defines what a path names, looking through re-exports.
pub fn home_of(path: &[String]) -> &'static Source {
    let owners = SOURCES.iter().filter(|file| path.starts_with(&file.module));
    let owner = owners.max_by_key(|file| file.module.len()).unwrap();
    let Some(name) = path.get(owner.module.len()) else { return owner };
    let is_reexport =
        |import: &ModulePath| import.last() == Some(name) && !path.starts_with(import);
    owner.imports().find(is_reexport).map_or(owner, |import| home_of(&import))
}

/// Adds the path or `use` tree that starts here to `found`, and gives the tokens after it.
fn read_paths<'t>(
    tokens: &'t [String],
    mut path: ModulePath,
    found: &mut Vec<ModulePath>,
) -> &'t [String] {
    let [first, rest @ ..] = tokens else { return tokens };
    if first == "{" && !path.is_empty() {
        let mut rest = rest;
        while rest[0] != "}" {
            rest = read_paths(rest, path.clone(), found);
        }
        return &rest[1..];
    }
    if first.starts_with(char::is_alphabetic) {
        path.extend((first != "self" || path.is_empty()).then(|| first.clone()));
        if rest.first().is_some_and(|next| next == "::") {
            return read_paths(&rest[1..], path, found);
        }
    }
    found.extend((first != ",").then_some(path));
    rest
}

fn tokens(text: &str) -> Vec<String> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    while let Some(first) = rest.chars().next() {
        let after = |end: &str, from: usize| {
            rest.get(from..).unwrap().find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        let raw = rest.strip_prefix("br").or(rest.strip_prefix('r'));
        let raw = raw.and_then(|raw| raw.split_at_checked(raw.find(|c| c != '#')?));
        let (length, is_code) = match (first, raw) {
            _ if rest.starts_with("//") => (after("\n", 0), false),
            (_, Some((hashes, quoted))) if quoted.starts_with('"') => {
                (after(&format!("\"{hashes}"), rest.len() - quoted.len() + 1), false)
            }
            ('"', _) => {
                let mut is_escaped = true;
                let is_end = |c| {
                    let is_end = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    is_end
                };
                (rest.find(is_end).unwrap() + 1, false)
            }
            ('\'', _) if rest.starts_with("'\\") => (after("'", 3), false),
            ('\'', _) if rest.chars().nth(2) == Some('\'') => (after("'", 1), false),
            _ if rest.starts_with("::") => (2, true),
            _ if is_word(first) => (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), true),
            _ => (first.len_utf8(), true),
        };
        let (token, tail) = rest.split_at(length);
        tokens.extend(is_code.then(|| token.to_owned()));
        rest = tail.trim_start();
    }
    tokens
}

//! Imports go one way, as the map in docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The modules in the first column of the map, row by row from the top.
fn map() -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/architecture.md")).unwrap();
    let rows = text.lines().skip_while(|line| !line.starts_with("| Module")).take_while(|line| line.starts_with('|'));
    let modules = |row: &str| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).map(str::to_owned).collect();
    rows.skip(2).map(modules).collect()
}

/// Each module's path and its code, without comments and unit tests.
fn sources() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().to_str().unwrap().strip_suffix(".rs")?.replace(['/', '\\'], "::");
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
        let is_module = !name.starts_with("bin::") && !name.ends_with("::tests");
        is_module.then(|| (name.trim_end_matches("::mod").to_owned(), code.join("\n")))
    };
    files.filter_map(source).collect()
}

/// The paths in some code that have more than one part, with `{…}` expanded.
fn paths(code: &str) -> Vec<String> {
    let ends_word = |letter: char| !letter.is_alphanumeric() && !"_:".contains(letter);
    let (mut found, mut prefixes, mut last) = (Vec::new(), Vec::<String>::new(), String::new());
    for piece in code.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        if word.contains("::") || (!word.is_empty() && !prefixes.is_empty()) {
            last = format!("{}{word}", prefixes.last().map_or("", String::as_str));
            found.extend((!last.ends_with(':')).then(|| last.clone()));
        }
        match piece.chars().last() {
            Some('{') if last.ends_with("::") => prefixes.push(std::mem::take(&mut last)),
            Some('}') => drop(prefixes.pop()),
            _ => last.clear(),
        }
    }
    found
}

/// The full paths that a module's code names through `crate`, `super` or a file of its own folder.
fn imports(module: &str, code: &str) -> Vec<String> {
    let is_ours = |path: &String| {
        let first = path.split("::").next().unwrap();
        ["crate", "super", "self"].contains(&first) || code.contains(&format!("mod {first};"))
    };
    let resolve = |path: String| {
        let mut parts = Vec::from_iter(module.split("::").filter(|&part| part != "lib"));
        for part in path.split("::") {
            match part {
                "crate" => parts.clear(),
                "super" => drop(parts.pop()),
                "self" => {}
                name => parts.push(name),
            }
        }
        parts.join("::")
    };
    paths(&code.replace("pub(in crate::", "pub(")).into_iter().filter(is_ours).map(resolve).collect()
}

/// The longest of these modules that holds a path.
fn holder<'a>(modules: impl Iterator<Item = &'a String>, path: &str) -> Option<&'a String> {
    modules.filter(|module| format!("{path}::").starts_with(&format!("{module}::"))).max_by_key(|module| module.len())
}

fn against_the_map(module: &str, code: &str) -> Vec<String> {
    let map = map();
    let place = |path: &str| {
        let own = holder(map.iter().flatten(), path)?;
        Some((map.iter().position(|row| row.contains(own)).unwrap(), own))
    };
    let top = |path: &str| path.split("::").next().unwrap().to_owned();
    let is_allowed = |path: &String| {
        // The rows of a module's parts order only those parts.
        let [from, to] =
            if top(module) == top(path) { [module.into(), path.clone()] } else { [top(module), top(path)] };
        let (row, own) = place(&from).unwrap_or_else(|| panic!("{module} is not on the map"));
        // The lowest row holds the helpers, which may use each other.
        place(&to).is_none_or(|to| to.0 > row || to.1 == own || to.0 + 1 == map.len())
    };
    imports(module, code).into_iter().filter(|path| !is_allowed(path)).collect()
}

#[test]
fn no_import_goes_up_or_across_the_map() {
    let wrong: Vec<_> = sources()
        .iter()
        .filter(|(module, _)| *module != "lib")
        .flat_map(|(module, code)| against_the_map(module, code).into_iter().map(move |to| format!("{module} → {to}")))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn such_an_import_would_be_found() {
    let found = against_the_map("data::array", "use crate::{Matrix, job::{Job, Step}};\nfn f() { crate::model::g() }");
    assert_eq!(found, ["job::Job", "job::Step", "model::g"]);
    let found = against_the_map("job::sources::load", "use super::run::Run;\nuse super::super::tasks::run;");
    assert_eq!(found, ["job::tasks::run"]);
    assert_eq!(against_the_map("cli::disk", "use crate::web::listen;"), ["web::listen"]);
}

/// The files that are part of a circle of imports, or that lead to one. A name counts for the file that defines it.
fn in_circles(sources: &BTreeMap<String, String>) -> Vec<&String> {
    let is_passed_on =
        |statement: &&str| statement.lines().any(|line| line.starts_with("pub") && line.contains(" use "));
    let imported = |module: &String, passed_on: bool| {
        let statements =
            sources[module].split_inclusive(';').filter(|own| is_passed_on(own) == passed_on || own.contains("mod "));
        imports(module, &statements.collect::<String>())
    };
    let passed_on = BTreeMap::from_iter(sources.keys().map(|module| (module, imported(module, true))));
    let definer = |mut path: String| loop {
        let module = holder(sources.keys(), &path).or_else(|| sources.keys().find(|module| *module == "lib")).unwrap();
        let name = path.strip_prefix(module).unwrap_or(&path).trim_start_matches(':').split("::").next().unwrap();
        match passed_on[module].iter().find(|other| other.ends_with(&format!("::{name}")) && **other != path) {
            Some(other) => path = other.clone(),
            None => return module,
        }
    };
    let mut needs = BTreeMap::from_iter(sources.keys().map(|module| {
        (module, BTreeSet::from_iter(imported(module, false).into_iter().map(definer).filter(|&other| other != module)))
    }));
    while let Some((&free, _)) = needs.iter().find(|(_, others)| others.iter().all(|other| !needs.contains_key(other)))
    {
        needs.remove(free);
    }
    needs.into_keys().collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut sources = sources();
    assert_eq!(in_circles(&sources), [""; 0]);

    // This circle closes only through files that pass names on.
    sources.get_mut("data::dataset").unwrap().push_str("\nuse crate::job::Job;");
    assert!(in_circles(&sources).iter().any(|module| *module == "job::runner"));
}

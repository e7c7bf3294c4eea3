//! The rules of `docs/architecture.md`: a crate depends only on the layers below it, and no modules import each other in
//! a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::sandbox::checkout;

/// Each with the layers that it may use, besides itself and the first two.
const LAYERS: [(&str, &[&str]); 12] = [
    ("support", &[]),
    ("gpu-prof-core", &[]),
    ("sys", &[]),
    ("loops", &[]),
    ("recording", &[]),
    ("plugin", &[]),
    ("record", &["sys", "loops", "recording"]),
    ("read", &["loops", "recording"]),
    ("sinks", &["read", "recording", "plugin", "run/config"]),
    ("run", &["record", "recording", "read", "sinks"]),
    ("gpu-prof-counters", &["record"]),
    ("gpu-prof", &["record", "recording", "read", "sinks", "run"]),
];

/// By their folders under `crates`.
fn manifests() -> BTreeMap<String, toml::Table> {
    let root = checkout().canonicalize().unwrap().join("crates");
    let paths =
        ["*", "*/*"].iter().flat_map(|own| glob::glob(&format!("{}/{own}/Cargo.toml", root.display())).unwrap());
    let folder = |path: &Path| path.parent().unwrap().strip_prefix(&root).unwrap().display().to_string();
    paths.flatten().map(|path| (folder(&path), std::fs::read_to_string(&path).unwrap().parse().unwrap())).collect()
}

#[test]
fn a_crate_depends_only_on_the_layers_below_it() {
    let manifests = manifests();
    let folders =
        BTreeMap::from_iter(manifests.iter().map(|(folder, own)| (own["package"]["name"].as_str().unwrap(), folder)));
    for (folder, manifest) in &manifests {
        let (layer, below) = LAYERS.iter().find(|(layer, _)| Path::new(folder).starts_with(layer)).unwrap();
        let lowest: &[&str] = if *layer == "support" { &[] } else { &["support", "gpu-prof-core"] };
        let names = manifest.get("dependencies").into_iter().flat_map(|own| own.as_table().unwrap().keys());
        for used in names.filter_map(|name| folders.get(name.as_str())) {
            let mut allowed = [layer].into_iter().chain(lowest).chain(*below);
            assert!(allowed.any(|own| Path::new(used).starts_with(own)), "{folder} must not know {used}");
        }
    }
}

type Module = Vec<String>;

/// The source of each module of a crate, without its comments and its tests.
struct Modules(BTreeMap<Module, String>);

impl Modules {
    fn of(source: &Path) -> Modules {
        let comment = Regex::new("//.*").unwrap();
        let files = glob::glob(&format!("{}/**/*.rs", source.display())).unwrap().flatten();
        let module = |path: std::path::PathBuf| {
            let relative = path.strip_prefix(source).unwrap().with_extension("");
            let mut module = Vec::from_iter(relative.iter().map(|own| own.display().to_string()));
            module.pop_if(|last| last == "mod" || last == "lib");
            let text = std::fs::read_to_string(&path).unwrap();
            (module, comment.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "").into_owned())
        };
        Modules(files.filter(|path| !path.ends_with("tests.rs") && !path.ends_with("main.rs")).map(module).collect())
    }

    /// Each path that a module imports, with whether it exports that again.
    fn imports(&self, module: &Module) -> Vec<(String, bool)> {
        let statements = self.0[module].split(';').filter_map(|own| own.rsplit_once("use "));
        let statements = statements.filter(|(before, _)| before.is_empty() || before.ends_with([' ', '\n']));
        let paths = |(before, tree): (&str, &str)| {
            let (stem, list) = tree.split_once('{').unwrap_or(("", tree));
            let names = list.split([',', '}']).filter_map(|name| name.split_whitespace().next());
            Vec::from_iter(
                names.map(|name| (format!("{stem}{name}"), before.ends_with("pub ") || before.ends_with(") "))),
            )
        };
        statements.flat_map(paths).collect()
    }

    /// The module that defines what `path` names, if it is of this crate.
    fn resolve(&self, from: &Module, path: &str) -> Option<Module> {
        let (mut module, mut steps) = (from.clone(), path.split("::").peekable());
        let mut is_own = false;
        while let Some(step) = steps.peek().copied() {
            match step {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&[&module[..], &[step.to_owned()]].concat()) => module.push(step.to_owned()),
                _ => break,
            }
            (is_own, _) = (true, steps.next());
        }
        let Some(name) = steps.next().filter(|_| is_own) else { return is_own.then_some(module) };
        let imports = self.imports(&module);
        if let Some((origin, _)) = imports.iter().find(|(own, _)| own.ends_with(&format!("::{name}")) && own != path) {
            return self.resolve(&module, origin);
        }
        let defines = |own: &Module| {
            ["struct", "enum", "trait", "type", "fn", "const", "static", "=>"].iter().any(|word| {
                self.0[own]
                    .split(&format!("{word} {name}"))
                    .skip(1)
                    .any(|rest| !rest.starts_with(char::is_alphanumeric))
            })
        };
        let globs = imports.iter().filter_map(|(own, _)| self.resolve(&module, own.strip_suffix("::*")?));
        [module.clone()].into_iter().chain(globs).find(defines)
    }

    /// A folder counts as one module to those outside it, and its `mod.rs` as one beside the rest within.
    fn in_circles(&self) -> Vec<Module> {
        let (path, import) =
            (Regex::new(r"[^\w:]([a-z_]\w*(?:::\w+)+)").unwrap(), Regex::new(r"\buse [^;]*;").unwrap());
        let mut edges = BTreeSet::new();
        for (module, text) in &self.0 {
            let body = import.replace_all(text, "");
            let is_used = |own: &str| body.contains(own.rsplit("::").next().unwrap());
            let imported = self.imports(module).into_iter().filter(|(own, is_export)| !is_export || is_used(own));
            let paths = imported.map(|own| own.0).chain(path.captures_iter(&body).map(|own| own[1].to_owned()));
            for used in paths.filter_map(|path| self.resolve(module, &path)).filter(|used| used != module) {
                let depth = module.iter().zip(&used).take_while(|(one, other)| one == other).count() + 1;
                edges.insert([module, &used].map(|own| own[..depth.min(own.len())].to_vec()));
            }
        }
        // What is left when all that imports nothing, or is imported by nothing, has been taken away again and again.
        loop {
            let before = edges.clone();
            edges.retain(|[from, to]| {
                before.iter().any(|own| own[0] == *to) && before.iter().any(|own| own[1] == *from)
            });
            if edges == before {
                return BTreeSet::from_iter(edges.into_iter().flatten()).into_iter().collect();
            }
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for folder in manifests().keys() {
        let circles =
            Modules::of(&checkout().canonicalize().unwrap().join("crates").join(folder).join("src")).in_circles();
        assert!(circles.is_empty(), "{folder}: {circles:?}");
    }
}

#[test]
fn a_circle_through_an_export_is_found() {
    let modules = [
        ("", "pub use one::One;"),
        ("one", "use crate::two::{Two, self};\nstruct One;"),
        ("two", "use crate::One;\nstruct Two;"),
    ];
    let modules = Modules(
        modules.map(|(name, text)| (name.split_terminator('/').map(str::to_owned).collect(), text.to_owned())).into(),
    );
    assert_eq!(modules.in_circles(), [["one"], ["two"]]);
}

//! The licences of the crates that a package's binaries hold, which most of them ask to have passed on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell;

pub fn gather(triple: &str) -> Result<String> {
    let tree =
        ["tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--format={p}", "--target", triple];
    let ours = ["-pgpu-prof", "-pgpu-prof-agent", "-pgpu-prof-counters"];
    let tree = shell::text(shell::cargo(&tree)?.args(ours))?;
    let linked = BTreeSet::from_iter(tree.lines().map(|line| line.trim_end_matches(" (*)")));
    let metadata = ["metadata", "--locked", "--format-version=1", "--filter-platform", triple];
    let metadata: Value = serde_json::from_slice(&shell::output(&mut shell::cargo(&metadata)?)?)?;

    let (mut list, mut texts) = (String::new(), BTreeMap::<String, Vec<String>>::new());
    for package in metadata["packages"].as_array().context("cargo listed no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        // Ours are listed with their path, and so do not match.
        if !linked.contains(name.as_str()) {
            continue;
        }
        list += &format!("{name}: {}\n", field("license"));
        for file in Path::new(field("manifest_path")).with_file_name("").read_dir()? {
            let path = file?.path();
            let own = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
            if path.is_file() && ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| own.starts_with(start))
            {
                let text = String::from_utf8_lossy(&std::fs::read(path)?).trim().to_owned();
                texts.entry(text).or_default().push(name.clone());
            }
        }
    }
    let texts = texts.iter().map(|(text, names)| format!("\n==== {}\n\n{text}\n", names.join(", ")));
    Ok(format!("gpu-prof holds these crates.\n\n{list}{}", String::from_iter(texts)))
}

//! Gathers the styles and the modules under `page/`, so that the crate builds without Node.
//!
//! The modules stay as they are. An import map gives each one's text as a `data:` URL, and the browser links them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use base64::Engine;

/// The files with that extension in `page/` and its folders, each with its text.
fn sources(extension: &str) -> io::Result<Vec<(PathBuf, String)>> {
    let paths = glob::glob(&format!("page/**/*.{extension}")).map_err(io::Error::other)?;
    paths.flatten().map(|path| fs::read_to_string(&path).map(|text| (path, text))).collect()
}

/// Nothing can be relative to a `data:` URL, so imports get the names that the map has.
fn entry_of(path: &Path, text: &str) -> String {
    let folder = path.parent().unwrap_or(path).display();
    let text = text.replace("from \"./", &format!("from \"{folder}/")).replace("from \"../", "from \"page/");
    let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{text}//# sourceURL={}", path.display()));
    format!("\"{}\": \"data:text/javascript;base64,{encoded}\"", path.display())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=page");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let mut styles = sources("css")?;
    // The others refine it.
    styles.sort_by_key(|(path, _)| !path.ends_with("page.css"));
    fs::write(out.join("styles.css"), String::from_iter(styles.into_iter().map(|(_, text)| text)))?;
    let entries = Vec::from_iter(sources("js")?.iter().map(|(path, text)| entry_of(path, text)));
    fs::write(out.join("imports.json"), format!("{{\"imports\": {{\n{}\n}}}}", entries.join(",\n")))
}

//! An output that a config or a flag asks for.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_prof_core::Process;
use gpu_prof_strings::text;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::Usage;
use crate::places::{installed_plugins, plugin_folders};
use crate::template::Template;

pub const STDOUT: &str = "-";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    /// The form of the output, as in `kind = "perfetto"`, or a plugin, as in `kind = "./libmy_sink.so"`.
    #[schemars(extend("x-flag" = "sink"))]
    #[schemars(with = "String")]
    pub kind: SinkKind,
    /// Where it writes, as in `path = "train.pftrace"`, or "-" for stdout. By default, beside the recording.
    pub path: Option<PathBuf>,
    /// What a plugin is told, as in `options = { threshold = "2ms" }`, or the `weight` of pprof and folded.
    #[serde(default, deserialize_with = "plugin_options")]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    #[schemars(extend("x-flag" = "sink-option"))]
    pub options: BTreeMap<String, String>,
    /// Takes the place of `path`, where that differs between processes.
    #[serde(skip)]
    pub for_each: Option<Template>,
    /// It adds to what other exports have written.
    #[serde(skip)]
    pub appends: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum SinkKind {
    BuiltIn(String),
    Plugin(PathBuf),
}

impl From<&OsStr> for SinkKind {
    fn from(name: &OsStr) -> SinkKind {
        let word = name.to_string_lossy();
        if word.contains('/') || word.ends_with(".so") {
            SinkKind::Plugin(name.into())
        } else {
            SinkKind::BuiltIn(word.trim().to_owned())
        }
    }
}

impl From<String> for SinkKind {
    fn from(name: String) -> SinkKind {
        OsStr::new(&name).into()
    }
}

impl SinkKind {
    /// A built-in's name, a plugin's path, or the name of a plugin in one of the plugin folders.
    pub fn named(name: &OsStr, built_in: &[&str]) -> Result<SinkKind, String> {
        let mut kind = SinkKind::from(name);
        kind.resolve(built_in).map(|()| kind)
    }

    /// A name that is no built-in's becomes the path of an installed plugin.
    pub(crate) fn resolve(&mut self, built_in: &[&str]) -> Result<(), String> {
        let SinkKind::BuiltIn(name) = self else { return Ok(()) };
        if built_in.contains(&name.as_str()) {
            return Ok(());
        }
        let installed = installed_plugins();
        let Some((_, path)) = installed.iter().find(|(own, _)| own == name) else {
            let names = Vec::from_iter(built_in.iter().copied().chain(installed.iter().map(|(own, _)| own.as_str())));
            let folders = Vec::from_iter(plugin_folders().iter().map(|folder| folder.display().to_string()));
            let unknown = text::unknown("sink", name, &names);
            return Err(format!("{unknown}. A plugin is named by its path, or put in {}", folders.join(" or ")));
        };
        *self = SinkKind::Plugin(path.clone());
        Ok(())
    }
}

impl fmt::Display for SinkKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SinkKind::BuiltIn(name) => write!(out, "the {name} sink"),
            SinkKind::Plugin(library) => write!(out, "the plugin {}", library.display()),
        }
    }
}

impl Sink {
    /// From `KIND` or `KIND=PATH`.
    pub fn parse(written: &OsStr, built_in: &[&str]) -> Result<Sink, String> {
        let mut pieces = written.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let kind = SinkKind::named(pieces.next().unwrap_or_default(), built_in)?;
        Ok(Sink { path: pieces.next().filter(|path| !path.is_empty()).map(PathBuf::from), ..Sink::of_kind(kind) })
    }

    pub fn of_kind(kind: SinkKind) -> Sink {
        Sink { kind, path: None, options: BTreeMap::new(), for_each: None, appends: false }
    }

    /// `path` may have placeholders.
    pub fn write_to(&mut self, path: &Path) -> Result<(), Usage> {
        let template = Template::of_path(path)?;
        self.path =
            Some(if template.is_same_for_all() { template.for_traced(&Process::default()) } else { path.to_owned() });
        self.for_each = Some(template).filter(|template| !template.is_same_for_all());
        Ok(())
    }
}

/// Text stays as it is written, and any other value becomes JSON.
fn plugin_options<'de, D: Deserializer<'de>>(table: D) -> Result<BTreeMap<String, String>, D::Error> {
    let as_text = |value| match value {
        toml::Value::String(text) => text,
        toml::Value::Datetime(time) => time.to_string(),
        other => serde_json::json!(other).to_string(),
    };
    Ok(toml::Table::deserialize(table)?.into_iter().map(|(key, value)| (key, as_text(value))).collect())
}

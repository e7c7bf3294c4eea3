//! Values that are written alike in a file, a variable and a flag.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::str::FromStr;

use gpu_prof_core::{Nanos, Start};
use gpu_prof_strings::{text, units};
use schemars::JsonSchema;
use serde::Deserialize;

/// Leaves the choice of a backend to the machine.
pub const AUTO: &str = "auto";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replay {
    Kernel,
    Application,
}

/// Declares a type that is read from text by `$parse`, with what its JSON schema adds to "string".
macro_rules! text_value {
    ($(#[$doc:meta])* $name:ident($inner:ty), $keyword:literal = $constraint:expr, $parse:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = String;

            fn from_str(value: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Result<$inner, String> = $parse;
                parse(value).map($name)
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(value: String) -> Result<Self, String> {
                value.parse()
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", $keyword: $constraint })
            }
        }
    };
}

/// One of a fixed list. Under its own name, serde would try to borrow it from the file.
type Word = &'static str;

const TRACED: [&str; 13] = [
    "gpu",
    "api",
    "api-all",
    "markers",
    "stacks",
    "memory",
    "gpu-metrics",
    "mpi",
    "native-stacks",
    "hsa",
    "torch",
    "torch-shapes",
    "faults",
];
const REPLAYS: [&str; 2] = ["kernel", "application"];
const GRAPH_MODES: [&str; 2] = ["nodes", "whole"];
const TIME_PATTERN: &str = "^ *(0|[0-9.]+ *(ns|us|µs|ms|s|sec|m|min|h)) *$";

fn one_of(noun: &str, value: &str, choices: &[&'static str]) -> Result<&'static str, String> {
    choices.iter().copied().find(|choice| *choice == value.trim()).ok_or_else(|| text::unknown(noun, value, choices))
}

text_value!(Traced(Word), "enum" = TRACED, |value| one_of("kind of event", value, &TRACED));
text_value!(GraphMode(Word), "enum" = GRAPH_MODES, |value| one_of("way to trace graphs", value, &GRAPH_MODES));
text_value!(StartRule(Start), "pattern" = "^(launch|profiler-api|manual|range:.+)$", str::parse);
text_value!(Time(Nanos), "pattern" = TIME_PATTERN, units::parse_duration);
text_value!(Interval(Nanos), "pattern" = TIME_PATTERN, |value| match units::parse_duration(value)? {
    ..1_000_000 => Err(format!("`{value}` is too short; the least is 1ms")),
    nanos => Ok(nanos),
});
text_value!(MaxSize(u64), "pattern" = "^ *[0-9.]+ *[A-Za-z]+ *$", |value| match units::parse_bytes(value)? {
    ..10_000_000 => Err(format!("`{value}` is too small; the least is 10MB")),
    bytes => Ok(bytes),
});
text_value!(VariableName(String), "pattern" = "^[^=]+$", |name| match name.is_empty() || name.contains(['=', '\0']) {
    true => Err(format!("`{name}` cannot be the name of a variable; write it with no `=`")),
    false => Ok(name.to_owned()),
});
text_value!(VariableValue(String), "pattern" = "", |value| without_nul(value.as_bytes()).map(|()| value.to_owned()));

text_value!(KernelText(String), "minLength" = 1, |text| match text.trim() {
    own if own.is_empty() || own.contains(char::is_control) => {
        Err("write a part of the kernel's name, on one line".to_owned())
    }
    own => Ok(own.to_owned()),
});
text_value!(Pattern(String), "format" = "regex", |pattern| {
    regex::Regex::new(pattern).map(|_| pattern.to_owned()).map_err(|error| error.to_string())
});
text_value!(ReplayMode(Replay), "enum" = REPLAYS, |value| match one_of("way to replay", value, &REPLAYS)? {
    "kernel" => Ok(Replay::Kernel),
    _ => Ok(Replay::Application),
});
text_value!(SampleInterval(Nanos), "pattern" = TIME_PATTERN, |value| match units::parse_duration(value)? {
    nanos @ 50_000..=1_000_000_000 => Ok(nanos),
    _ => Err(format!("`{value}` is out of range; a sample covers from 50us to 1s")),
});
text_value!(FormulaName(String), "pattern" = "^[A-Za-z_][A-Za-z0-9_.]*$", |name| {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
    match name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(is_name) {
        true => Ok(name.to_owned()),
        false => Err(format!("`{name}` cannot be the name of a formula; use letters, digits and `_`")),
    }
});
text_value!(FormulaText(String), "minLength" = 1, |formula| {
    gpu_prof_metrics::check_formula(formula)
        .map(|()| formula.trim().to_owned())
        .map_err(|why| format!("the formula is wrong: {why}"))
});
text_value!(
    /// One or several, each with its formula if it is written as `NAME=FORMULA`. Or `@FILE`, for a counter file.
    CounterName(Vec<(String, Option<String>)>),
    "minLength" = 1,
    |list| {
        if list.trim_start().starts_with('@') {
            return Ok(vec![(list.trim().to_owned(), None)]);
        }
        let entries = |entry: &str| match entry.split_once('=') {
            Some((name, formula)) => Ok(vec![(name.trim().parse::<FormulaName>()?.0, Some(formula.parse::<FormulaText>()?.0))]),
            None => Ok::<_, String>(entry.split_whitespace().map(|name| (name.to_owned(), None)).collect()),
        };
        let all = list.split(',').map(entries).collect::<Result<Vec<_>, _>>()?.concat();
        if all.is_empty() { Err("no counter is named; try `overview`".to_owned()) } else { Ok(all) }
    }
);

/// `None` is all of them.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenLaunches")]
pub struct Launches(pub Option<u64>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a number, or \"all\"")]
enum WrittenLaunches {
    Number(u64),
    Word(String),
}

impl TryFrom<WrittenLaunches> for Launches {
    type Error = String;

    fn try_from(written: WrittenLaunches) -> Result<Self, String> {
        match written {
            WrittenLaunches::Number(count) => count.to_string().parse(),
            WrittenLaunches::Word(word) => word.parse(),
        }
    }
}

impl FromStr for Launches {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        match (value.trim(), value.trim().parse()) {
            ("all", _) => Ok(Launches(None)),
            (_, Ok(count @ 1..)) => Ok(Launches(Some(count))),
            _ => Err(format!("`{value}` is not a number of launches; write one from 1 up, or `all`")),
        }
    }
}

/// In cycles.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
pub struct StallPeriod(pub u32);

impl TryFrom<u64> for StallPeriod {
    type Error = String;

    fn try_from(cycles: u64) -> Result<Self, String> {
        cycles.to_string().parse()
    }
}

impl FromStr for StallPeriod {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        match value.trim().parse::<u32>() {
            Ok(cycles @ 32..=16_777_216) if cycles.is_power_of_two() => Ok(StallPeriod(cycles)),
            _ => Err(format!("`{value}` is not a period; write a power of two from 32 to 16777216, such as 16384")),
        }
    }
}

fn without_nul(bytes: &[u8]) -> Result<(), String> {
    if bytes.contains(&0) { Err("a program cannot be given a NUL character; remove it".to_owned()) } else { Ok(()) }
}

impl StartRule {
    pub fn is_range(&self) -> bool {
        matches!(self.0, Start::Range(_))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenArgument")]
pub struct Argument(pub OsString);

/// Text, or `{ bytes = [255, 254] }` for what TOML cannot spell.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "an argument must be in quotes")]
enum WrittenArgument {
    Text(String),
    Bytes { bytes: Vec<u8> },
}

impl TryFrom<WrittenArgument> for Argument {
    type Error = String;

    fn try_from(written: WrittenArgument) -> Result<Self, String> {
        let bytes = match written {
            WrittenArgument::Text(text) => text.into_bytes(),
            WrittenArgument::Bytes { bytes } => bytes,
        };
        without_nul(&bytes).map(|()| Argument(OsString::from_vec(bytes)))
    }
}

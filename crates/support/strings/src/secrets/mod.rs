//! Takes keys, tokens and passwords out of command lines. `docs/running.md` has the rules.
//!
//! This also runs in the agent, so it takes linear time and cannot panic. To hide twice is the same as to hide once.

mod literals;
mod names;
mod scanner;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use scanner::Scanner;
pub use values::HIDDEN;

/// A program and its arguments, each without its secrets.
pub fn hide_in_command(command: &[impl AsRef<str>]) -> Vec<String> {
    let (mut scanner, mut is_script) = (Scanner::default(), false);
    let hide = |argument: &str| {
        let hidden = scanner.hide(argument, is_script);
        // As in `sh -c`, `bash -lc` and `python -c`.
        is_script = argument.len() <= 5 && argument.starts_with('-') && argument.ends_with('c');
        hidden
    };
    command.iter().map(AsRef::as_ref).map(hide).collect()
}

/// A line of a script or of a config, without its secrets.
pub fn hide_in_text(text: &str) -> String {
    Scanner::default().hide(text, true)
}

/// A line of Python, C or Rust. There `key=cache` names a variable, and a secret can only be in a string or a comment.
pub fn hide_in_source(line: &str) -> String {
    Scanner::default().hide_where(line, true, literals::of(line.as_bytes()))
}

/// For `#[serde(with)]` on a command. Reading hides too, since older recordings hold their secrets.
pub mod command {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(command: &[String], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(super::hide_in_command(command))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
        Vec::<String>::deserialize(deserializer).map(|command| super::hide_in_command(&command))
    }
}

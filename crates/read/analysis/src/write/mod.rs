//! The forms that a table is written in.

pub mod concerns;
mod exact;
mod terminal;
mod words;

pub use exact::{write_csv, write_json};
pub use terminal::{terminal_lines, write_terminal};

//! Events in, tables out. [`Summaries`] is a sink that adds events up; a [`Report`] turns the sums into a [`Table`],
//! which can be written for a terminal or, with nsys's columns, as CSV or JSON.

mod distribution;
mod exact;
mod overview;
mod report;
mod summaries;
mod table;
mod terminal;

pub use exact::{write_csv, write_json};
pub use overview::Overview;
pub use report::Report;
pub use summaries::Summaries;
pub use table::Table;
pub use terminal::terminal_lines;

//! SQL on a trace, with no export first. SQLite runs the query, and reads the tables of `sink-tables` as virtual ones.
//!
//! Only the columns that a query names are read. They are then held in memory, a few bytes a value.

mod column;
mod database;
mod events;
mod ffi;
mod functions;
mod launches;
mod packed;
mod plan;
mod schema;
mod store;

pub use database::{Answer, Database, QueryError};
pub use schema::{about, columns_of, table_named};
pub use store::Store;

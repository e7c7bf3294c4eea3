//! Runs one query, which can only read.

use std::io;
use std::sync::Arc;

use gpu_prof_sink_tables::{Table, Value};
use gpu_prof_strings::text;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, Error, ErrorCode, Statement};

use crate::schema::columns_of;
use crate::store::Store;
use crate::{ffi, functions};

const SEE_SCHEMA: &str = "`gpu-prof query --schema` lists the tables, their columns and the functions";
const ONLY_READS: &str = "a query can only read, so it begins with SELECT or WITH, and loads no extension. \
    To keep its answer, add --format csv and send that to a file";

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    /// It is wrong whatever the trace.
    #[error("{0}")]
    Invalid(String),
    #[error("the query failed: {0}")]
    Failed(Error),
}

pub struct Database(Connection);

pub struct Answer<'a>(Statement<'a>);

impl Database {
    pub fn of(store: &Arc<Store>) -> Result<Database, QueryError> {
        let open = || {
            let mut connection = Connection::open_in_memory()?;
            // Otherwise a misspelt "column" would be taken for a text.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
            Table::all().into_iter().try_for_each(|table| ffi::add_table(&connection, store.clone(), table))?;
            functions::add_all(&connection)?;
            connection.authorizer(Some(authorize)).map(|()| Database(connection))
        };
        open().map_err(QueryError::Failed)
    }

    /// No event is read yet.
    pub fn ask(&self, sql: &str) -> Result<Answer<'_>, QueryError> {
        match self.0.prepare(sql) {
            Ok(statement) if !statement.readonly() || statement.column_count() == 0 => Err(ONLY_READS.to_owned()),
            prepared => prepared.map(Answer).map_err(explained),
        }
        .map_err(QueryError::Invalid)
    }
}

fn authorize(asked: AuthContext<'_>) -> Authorization {
    match asked.action {
        AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }
}

fn explained(error: Error) -> String {
    let message = match error {
        Error::MultipleStatement => return "that is several statements. Give one query at a time".to_owned(),
        _ if error.sqlite_error_code() == Some(ErrorCode::AuthorizationForStatementDenied) => {
            return ONLY_READS.to_owned();
        }
        Error::SqlInputError { msg, .. } => msg,
        _ => error.to_string(),
    };
    if message.starts_with("not authorized") || message.ends_with("may not be modified") {
        return ONLY_READS.to_owned();
    }
    let columns = || Table::all().into_iter().flat_map(columns_of).map(|own| own.0).collect();
    let (wrong, known) = match message.split_once(": ") {
        Some(("no such table", name)) => (name, Table::all().map(Table::name).to_vec()),
        Some(("no such column", name)) => (name.rsplit('.').next().unwrap_or(name), columns()),
        _ => ("", Vec::new()),
    };
    match text::nearest(wrong, &known).filter(|&near| near != wrong) {
        Some(near) => format!("{message}. Did you mean {near}? {SEE_SCHEMA}"),
        None => format!("{message}. {SEE_SCHEMA}"),
    }
}

impl Answer<'_> {
    pub fn columns(&self) -> Vec<String> {
        self.0.column_names().map(str::to_owned).collect()
    }

    pub fn each_row(mut self, mut each: impl FnMut(&[Value<'_>]) -> io::Result<()>) -> io::Result<()> {
        let failed = |error| io::Error::other(QueryError::Failed(error));
        let (count, mut rows) = (self.0.column_count(), self.0.query([]).map_err(failed)?);
        while let Some(row) = rows.next().map_err(failed)? {
            let values = (0..count).map(|at| ffi::value_of(row.get_ref_unwrap(at))).collect::<Option<Vec<_>>>();
            each(&values.ok_or_else(|| io::Error::other("the answer has bytes that are no text. hex() shows those"))?)?;
        }
        Ok(())
    }
}

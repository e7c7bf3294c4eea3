//! Each table as one of SQLite's virtual tables.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_int};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use gpu_prof_sink_tables::{Table, Type, Value};
use gpu_prof_system::guest::lock;
use rusqlite::types::{Assign, Null, ToSql, ValueRef};
use rusqlite::vtab::{
    Context, DistinctMode, Filters, IndexConstraintOp, IndexInfo, Module, VTab, VTabConnection, VTabCursor,
};
use rusqlite::{Connection, Error, Result, ffi};

use crate::plan::{Index, Plan, Scan};
use crate::schema::columns_of;
use crate::store::Store;

/// For a table that is worked out from the events.
const GUESSED_ROWS: u64 = 1000;

pub fn add_table(connection: &Connection, store: Arc<Store>, table: Table) -> Result<()> {
    const MODULE: Module<Virtual> = Module::eponymous_only_module();
    connection.create_module(table.name(), &MODULE, Some(AssertUnwindSafe((store, table))))
}

/// `None` for bytes that are no text.
pub fn value_of(value: ValueRef<'_>) -> Option<Value<'_>> {
    Some(match value {
        ValueRef::Null => Value::Missing,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(_) => Value::Text(value.as_str().ok()?),
        ValueRef::Blob(_) => return None,
    })
}

#[repr(C)]
struct Virtual {
    base: ffi::sqlite3_vtab,
    store: Arc<Store>,
    table: Table,
    /// All that SQLite has been offered. It picks them by their places, and opens a subquery's anew for each outer row.
    plans: Mutex<Vec<(Plan, Option<Arc<Index>>)>>,
}

// SAFETY: only SQLite uses the pointers in `base`, on the thread that has the connection.
unsafe impl Send for Virtual {}

// SAFETY: it is `repr(C)`, and begins with SQLite's own struct.
unsafe impl VTab for Virtual {
    type Aux = AssertUnwindSafe<(Arc<Store>, Table)>;
    type Cursor<'a> = Cursor<'a>;

    fn connect(
        _: &mut VTabConnection,
        given: Option<&Self::Aux>,
        _: &str,
        _: &str,
        _: &str,
        _: &[&str],
    ) -> Result<(Cow<'static, CStr>, Self)> {
        let (store, table) = given.expect("each module is given its table").0.clone();
        let declared = |(name, kind)| match kind {
            Type::Integer | Type::Flag => format!("\"{name}\" INTEGER"),
            Type::Real => format!("\"{name}\" REAL"),
            Type::Text => format!("\"{name}\" TEXT"),
        };
        let columns = Vec::from_iter(columns_of(table).into_iter().map(declared)).join(", ");
        let own = Virtual { base: ffi::sqlite3_vtab::default(), store, table, plans: Mutex::default() };
        Ok((CString::new(format!("CREATE TABLE x({columns})"))?.into(), own))
    }

    fn best_index(&self, info: &mut IndexInfo) -> Result<bool> {
        let mut keys = Vec::new();
        for (at, constraint) in info.constraints().enumerate() {
            let is_equality = constraint.operator() == IndexConstraintOp::SQLITE_INDEX_CONSTRAINT_EQ;
            if is_equality && constraint.is_usable() && info.collation(at)? == "BINARY" {
                keys.extend(usize::try_from(constraint.column()).map(|column| (at, column)));
            }
        }
        keys.iter().zip(1..).for_each(|(&(at, _), place)| info.constraint_usage(at).set_argv_index(place));
        let groups = info.order_bys().map(|own| usize::try_from(own.column()).ok()).collect::<Option<Vec<_>>>();
        let groups = groups.filter(|_| info.distinct() == DistinctMode::Grouped).unwrap_or_default();
        info.set_order_by_consumed(!groups.is_empty());

        let rows = self.store.expected_rows(self.table).unwrap_or(GUESSED_ROWS) as f64;
        let rows = rows.powf(0.5f64.powi(keys.len() as i32)) + 1.0;
        info.set_estimated_rows(rows as i64);
        info.set_estimated_cost(rows);
        let used = (0..columns_of(self.table).len()).filter(|at| info.col_used() >> at & 1 == 1).collect();
        let mut plans = lock(&self.plans);
        info.set_idx_num(plans.len() as c_int);
        plans.push((Plan { used, keys: keys.iter().map(|own| own.1).collect(), groups }, None));
        Ok(true)
    }

    fn open(&self) -> Result<Cursor<'_>> {
        Ok(Cursor { base: ffi::sqlite3_vtab_cursor::default(), owner: self, scan: None })
    }
}

#[repr(C)]
struct Cursor<'a> {
    base: ffi::sqlite3_vtab_cursor,
    owner: &'a Virtual,
    scan: Option<Scan>,
}

// SAFETY: it is `repr(C)`, and begins with SQLite's own struct.
unsafe impl VTabCursor for Cursor<'_> {
    fn filter(&mut self, plan: c_int, _: Option<&CStr>, keys: &Filters<'_>) -> Result<()> {
        let Virtual { store, table, plans, .. } = self.owner;
        let index = match &mut lock(plans)[plan as usize] {
            (_, Some(index)) => index.clone(),
            (plan, none) => {
                let index = Index::new(store, *table, plan).map_err(|error| Error::ModuleError(error.to_string()))?;
                none.insert(index.into()).clone()
            }
        };
        self.scan = Some(Scan::new(index, keys.iter().map(value_of)));
        Ok(())
    }

    fn next(&mut self) -> Result<()> {
        self.scan.iter_mut().for_each(Scan::advance);
        Ok(())
    }

    fn eof(&self) -> bool {
        self.scan.as_ref().is_none_or(Scan::is_over)
    }

    fn column(&self, result: &mut Context, column: c_int) -> Result<()> {
        match self.scan.as_ref().map_or(Value::Missing, |scan| scan.value(column as usize)) {
            Value::Missing => result.set_result(Null),
            Value::Integer(number) => result.set_result(number),
            Value::Real(real) => result.set_result(real),
            Value::Flag(flag) => result.set_result(flag),
            Value::Text(text) => result.set_result(Stored(text)),
        }
    }

    fn rowid(&self) -> Result<i64> {
        Ok(self.scan.as_ref().map_or(0, Scan::row).into())
    }
}

/// A text of the store's. SQLite would otherwise copy it for each row.
struct Stored<'a>(&'a str);

impl ToSql for Stored<'_> {
    fn to_sql(&self, to: Assign) -> Result<()> {
        // SAFETY: the store never changes or drops a column, and the connection holds the store until it is closed.
        unsafe { to.assign_text(self.0, ffi::SQLITE_STATIC()) }
    }
}

//! The real readers of the exports: Perfetto's trace processor, DuckDB and nsys.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::fakes::{fetched, skipped};
use crate::sandbox::{Go, Sandbox, checkout};

pub type Rows = Vec<Vec<Value>>;

pub struct Readers(PathBuf);

impl Readers {
    pub fn get() -> Option<Readers> {
        let packages = fetched("GPU_PROF_TEST_READERS")?;
        runs("node", "it needs Node on the PATH").map(|()| Readers(packages))
    }

    /// Fails on an import error.
    pub fn perfetto<const N: usize>(&self, sandbox: &Sandbox, trace: &str, queries: [&str; N]) -> [Rows; N] {
        self.ask(sandbox, ["perfetto", trace], queries)
    }

    /// Paths in the queries are relative to `folder`.
    pub fn duckdb<const N: usize>(&self, sandbox: &Sandbox, folder: &str, queries: [&str; N]) -> [Rows; N] {
        self.ask(sandbox, ["duckdb", folder], queries)
    }

    fn ask<const N: usize>(&self, sandbox: &Sandbox, what: [&str; 2], queries: [&str; N]) -> [Rows; N] {
        let mut python = sandbox.command("python3");
        python.arg(checkout().join("tests/readers/query.py")).args(what).args(queries).env("PYTHONPATH", &self.0);
        let answers: Vec<Rows> =
            python.go().exits(0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        answers.try_into().unwrap()
    }
}

pub fn nsys() -> Option<String> {
    let nsys = std::env::var("NSYS").unwrap_or("nsys".to_owned());
    runs(&nsys, "it needs nsys on the PATH, or its path in NSYS").map(|()| nsys)
}

pub fn runs(program: &str, otherwise: &str) -> Option<()> {
    Command::new(program).arg("--version").output().ok().map(drop).or_else(|| skipped(otherwise))
}

/// With `|` between the cells of a row.
pub fn lines(rows: &Rows) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join("|")).collect()
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

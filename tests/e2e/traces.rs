//! Small traces in other profilers' formats, made up for a test, and the ways to look at their reports.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::Value;

use crate::sandbox::{Go, Sandbox, checkout};

/// A real export of `timeline_zoo`.
pub fn zoo() -> PathBuf {
    checkout().join("tests/expected/timeline_zoo/trace.sqlite")
}

/// A recording of `faults.cu`, `known_counts.cu` or `train_step.py`, from a real GPU.
pub fn recorded(name: &str) -> PathBuf {
    checkout().join(format!("tests/faults/{name}.gpuprof"))
}

/// The findings that name a fault, and not only what takes the time.
pub fn faults(explanation: &Value) -> Value {
    let is_fault = |own: &&Value| {
        !["dominant_kernel", "copy_bound", "communication_bound"].contains(&own["kind"].as_str().unwrap())
    };
    explanation["findings"].as_array().unwrap().iter().filter(is_fault).cloned().collect()
}

pub fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The header, then the rows.
pub fn cells(csv: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
    reader.records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
}

/// The rows of an SQLite database, with `|` between their cells.
pub fn query(database: &Path, sql: &str) -> Vec<String> {
    let database = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(real) => real.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let row = |row: &Row<'_>| Ok((0..).map_while(|at| row.get_ref(at).ok()).map(cell).collect::<Vec<_>>().join("|"));
    database.prepare(sql).unwrap().query_map([], row).unwrap().map(Result::unwrap).collect()
}

/// That key of each object, with spaces between.
pub fn each(objects: &Value, key: &str) -> String {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    Vec::from_iter(objects.as_array().unwrap().iter().map(|object| text(&object[key]))).join(" ")
}

impl Sandbox {
    /// Some columns of a report, with `|` between the cells of a row.
    pub fn columns(&self, arguments: &str, headers: &[&str]) -> Vec<String> {
        let rows = cells(&self.gpu_prof(&format!("stats --format csv {arguments}")).go().exits(0).stdout);
        let places: Vec<_> =
            headers.iter().map(|header| rows[0].iter().position(|own| own == header).unwrap()).collect();
        rows[1..].iter().map(|row| places.iter().map(|&at| row[at].as_str()).collect::<Vec<_>>().join("|")).collect()
    }

    pub fn explain(&self, trace: impl AsRef<OsStr>, flags: &str) -> Value {
        let ran = self.gpu_prof(&format!("explain --format json {flags}")).arg(trace).go().exits(0);
        let explanation: Value = serde_json::from_str(&ran.stdout).unwrap();
        // Here it holds for every kind of finding that any test brings about.
        for finding in explanation["findings"].as_array().unwrap() {
            assert!(finding["instance"].is_object(), "no instance in {finding}");
        }
        explanation
    }

    pub fn sql(&self, name: &str, statements: &str) {
        Connection::open(self.path(name)).unwrap().execute_batch(statements).unwrap();
    }
}

/// An nsys export, `t.sqlite`, with only the columns that a test needs. A thread is `PID.TID`.
pub struct Export {
    database: Connection,
    correlation: i64,
}

impl Export {
    pub fn new(sandbox: &Sandbox) -> Export {
        let database = Connection::open(sandbox.path("t.sqlite")).unwrap();
        let tables = "PRAGMA synchronous = OFF;
            CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value UNIQUE);
            CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, endGlobalTid, domainId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, globalPid, correlationId, demangledName, deviceId);
            CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, globalPid, correlationId, bytes, copyKind);";
        database.execute_batch(tables).unwrap();
        Export { database, correlation: 0 }
    }

    pub fn global(thread: &str) -> i64 {
        let (pid, tid) = thread.split_once('.').unwrap();
        1 << 48 | pid.parse::<i64>().unwrap() << 24 | tid.parse::<i64>().unwrap()
    }

    fn string(&self, text: &str) -> i64 {
        self.database.execute("INSERT OR IGNORE INTO StringIds (value) VALUES (?)", [text]).unwrap();
        self.database.query_row("SELECT id FROM StringIds WHERE value = ?", [text], |row| row.get(0)).unwrap()
    }

    pub fn range(&mut self, thread: &str, [start, end]: [i64; 2], name: &str) -> &mut Self {
        let insert = "INSERT INTO NVTX_EVENTS VALUES (?, ?, 59, ?, ?, NULL, 0)";
        self.database.execute(insert, (start, end, name, Self::global(thread))).unwrap();
        self
    }

    /// A call, and the kernel that it launched on device 0.
    pub fn launch(&mut self, thread: &str, call: [i64; 2], kernel: [i64; 2], name: &str) -> &mut Self {
        self.correlation += 1;
        let (id, launch) = (Self::global(thread), self.string("cudaLaunchKernel_v7000"));
        let insert = "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?, ?)";
        self.database.execute(insert, (call[0], call[1], id, self.correlation, launch)).unwrap();
        let insert = "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, ?, 0)";
        self.database
            .execute(insert, (kernel[0], kernel[1], id >> 24 << 24, self.correlation, self.string(name)))
            .unwrap();
        self
    }

    pub fn copy(&mut self, [start, end]: [i64; 2], bytes: i64) -> &mut Self {
        let insert = "INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (?, ?, ?, NULL, ?, 1)";
        self.database.execute(insert, (start, end, Self::global("1.0"), bytes)).unwrap();
        self
    }

    pub fn sql(&mut self, statements: &str) -> &mut Self {
        self.database.execute_batch(statements).unwrap();
        self
    }
}

/// As PyTorch writes it: one step of a rank, with a copy and two kernels.
pub fn kineto(rank: u32) -> String {
    let events = [
        r#""cat": "user_annotation", "name": "step", "pid": 77, "tid": 77, "ts": 1712195495533100.001, "dur": 90"#,
        r#""cat": "cpu_op", "name": "aten::mm", "pid": 77, "tid": 77, "ts": 1712195495533101, "dur": 9, "args": {"Input Dims": [[2, 2], []]}"#,
        r#""cat": "cuda_runtime", "name": "cudaMemcpyAsync", "pid": 77, "tid": 77, "ts": 1712195495533102, "dur": 2, "args": {"correlation": 1}"#,
        r#""cat": "gpu_memcpy", "name": "Memcpy HtoD (Pinned -> Device)", "pid": 0, "tid": 7, "ts": 1712195495533105, "dur": 4, "args": {"device": 0, "stream": 7, "correlation": 1, "bytes": 8000}"#,
        r#""cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 77, "tid": 77, "ts": 1712195495533110, "dur": 3, "args": {"correlation": 2}"#,
        r#""cat": "kernel", "name": "void at::gemm<float>(float*)", "pid": 0, "tid": 7, "ts": 1712195495533164.217, "dur": 15.777, "args": {"device": 0, "stream": 7, "correlation": 2, "registers per thread": 72, "grid": [32, 2, 1], "block": [128, 1, 1]}"#,
        r#""cat": "gpu_user_annotation", "name": "step", "pid": 0, "tid": 7, "ts": 1712195495533105, "dur": 80"#,
        r#""cat": "cuda_driver", "name": "cuLaunchKernel", "pid": 77, "tid": 78, "ts": 1712195495533120, "dur": 3, "args": {"correlation": 3}"#,
        r#""cat": "kernel", "name": "naïve", "pid": 0, "tid": 7, "ts": 1712195495533181, "dur": 0.001, "args": {"device": 0, "stream": 7, "correlation": 3}"#,
    ];
    format!(
        "{{\n\"schemaVersion\": 1, \"host_name\": \"secret-host\", \"distributedInfo\": {{\"rank\": {rank}}},\n\
         \"deviceProperties\": [{{\"id\": 0, \"name\": \"Tesla V100\"}}],\n\"traceEvents\": [\n{}\n],\n\
         \"traceName\": \"/home/secret-user/trace.json\"\n}}\n",
        events.map(|event| format!("  {{\"ph\": \"X\", {event}}}")).join(",\n")
    )
}

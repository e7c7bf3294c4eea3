//! The two layers above the files: `GPU_PROF_*` variables, and flags.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use super::counters::Counters;
use super::keys::{Backends, Config, Cupti, Mock, Rocm, Trace};
use super::values::Argument;
use crate::Usage;
use crate::cli::{RecordFlags, RunFlags};

/// An empty variable counts as unset.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Looks a variable up.
struct Variables<F>(F);

impl<F: FnMut(&'static str) -> Option<PathBuf>> Variables<F> {
    fn path(&mut self, name: &'static str) -> Option<PathBuf> {
        self.0(name)
    }

    fn parsed<T, Why: Display>(
        &mut self,
        name: &'static str,
        parse: fn(&str) -> Result<T, Why>,
    ) -> Result<Option<T>, Usage> {
        let value = self.path(name).map(|value| value.to_string_lossy().into_owned());
        value.map(|value| parse(&value).map_err(|why| Usage(format!("{name}={value}: {why}")))).transpose()
    }

    fn get<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>, Usage> {
        self.parsed(name, str::parse)
    }
}

fn backends([cupti, rocprofiler, scenario]: [Option<PathBuf>; 3]) -> Backends {
    // The program may change folder before it opens these.
    let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
    Backends {
        cupti: Cupti { library: cupti.map(absolute) },
        mock: Mock { scenario: scenario.map(absolute) },
        rocm: Rocm { library: rocprofiler.map(absolute), counters: None },
    }
}

pub fn from_variables() -> Result<Config, Usage> {
    read(Variables(path_variable))
}

/// Those that [`from_variables`] reads.
pub fn variable_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    let note = |name| {
        names.push(name);
        None
    };
    // Only a value can be refused, and there is none.
    let _ = read(Variables(note));
    names
}

fn read(mut variables: Variables<impl FnMut(&'static str) -> Option<PathBuf>>) -> Result<Config, Usage> {
    Ok(Config {
        output: variables.path("GPU_PROF_OUTPUT"),
        backend: variables.get("GPU_PROF_BACKEND")?,
        trace: Trace {
            what: variables.parsed("GPU_PROF_TRACE", |list| list.split(',').map(str::parse).collect())?,
            start: variables.get("GPU_PROF_START")?,
            skip: variables.get("GPU_PROF_SKIP")?,
            count: variables.get("GPU_PROF_COUNT")?,
            delay: variables.get("GPU_PROF_DELAY")?,
            duration: variables.get("GPU_PROF_DURATION")?,
            flush_interval: variables.get("GPU_PROF_FLUSH_INTERVAL")?,
        },
        counters: Counters {
            names: variables.get("GPU_PROF_COUNTERS")?.map(|names| vec![names]),
            kernels: variables.get("GPU_PROF_KERNELS")?,
            launches: variables.get("GPU_PROF_LAUNCHES")?,
            replay: variables.get("GPU_PROF_REPLAY")?,
            sample: variables.get("GPU_PROF_SAMPLE")?.map(|names| vec![names]),
            sample_interval: variables.get("GPU_PROF_SAMPLE_INTERVAL")?,
            ..Counters::default()
        },
        backends: backends(
            ["GPU_PROF_CUPTI_LIBRARY", "GPU_PROF_ROCPROFILER_LIBRARY", "GPU_PROF_SCENARIO"]
                .map(|name| variables.path(name)),
        ),
        ..Config::default()
    })
}

pub fn from_flags(flags: RunFlags, command: Vec<OsString>) -> Config {
    let RecordFlags { output, force, machine, trace, start, skip, count, delay, duration, flush_interval, counters } =
        flags.record;
    Config {
        command: (!command.is_empty()).then(|| command.into_iter().map(Argument).collect()),
        output,
        force: force.then_some(true),
        quiet: flags.quiet.then_some(true),
        backend: machine.backend,
        trace: Trace { what: trace, start, skip, count, delay, duration, flush_interval },
        counters: Counters {
            names: counters.counters,
            kernels: counters.kernels,
            launches: counters.launches,
            replay: counters.replay,
            communication: counters.communication_kernels.then_some(true),
            timeout: counters.replay_timeout,
            sample: counters.sample,
            sample_interval: counters.sample_interval,
            derived: Default::default(),
        },
        backends: backends([machine.cupti_library, machine.rocprofiler_library, machine.scenario]),
        sink: Some(flags.sinks.sink).filter(|sinks| !sinks.is_empty()),
        ..Config::default()
    }
}

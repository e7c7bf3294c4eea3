//! The layer above the files: `GPU_PROF_*` variables.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use super::counters::Counters;
use super::keys::{Backends, Config, Trace};
use crate::places::path_variable;
use crate::{Names, Usage};

/// Looks a variable up.
struct Variables<F>(F);

impl<F: FnMut(&'static str) -> Option<PathBuf>> Variables<F> {
    fn path(&mut self, name: &'static str) -> Option<PathBuf> {
        self.0(name)
    }

    fn parsed<T, Why: Display>(
        &mut self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, Why>,
    ) -> Result<Option<T>, Usage> {
        let value = self.path(name).map(|value| value.to_string_lossy().into_owned());
        value.map(|value| parse(&value).map_err(|why| Usage(format!("{name}={value}: {why}")))).transpose()
    }

    fn get<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>, Usage> {
        self.parsed(name, str::parse)
    }
}

pub fn from_variables(names: Names) -> Result<Config, Usage> {
    read(Variables(path_variable), names)
}

/// Those that [`from_variables`] reads.
pub fn variable_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    let note = |name| {
        names.push(name);
        None
    };
    // Only a value can be refused, and there is none.
    let _ = read(Variables(note), Names { backends: &[], sinks: &[], takes_option: |_, _| false });
    names
}

fn read(mut variables: Variables<impl FnMut(&'static str) -> Option<PathBuf>>, names: Names) -> Result<Config, Usage> {
    Ok(Config {
        output: variables.path("GPU_PROF_OUTPUT"),
        prometheus: variables.path("GPU_PROF_PROMETHEUS"),
        backend: variables.parsed("GPU_PROF_BACKEND", |name| names.backend(name).map(str::to_owned))?,
        trace: Trace {
            what: variables.parsed("GPU_PROF_TRACE", |list| list.split(',').map(str::parse).collect())?,
            graphs: variables.get("GPU_PROF_GRAPHS")?,
            start: variables.get("GPU_PROF_START")?,
            skip: variables.get("GPU_PROF_SKIP")?,
            count: variables.get("GPU_PROF_COUNT")?,
            delay: variables.get("GPU_PROF_DELAY")?,
            duration: variables.get("GPU_PROF_DURATION")?,
            every: variables.get("GPU_PROF_EVERY")?,
            keep: variables.get("GPU_PROF_KEEP")?,
            max_size: variables.get("GPU_PROF_MAX_SIZE")?,
            hang_after: variables.get("GPU_PROF_HANG_AFTER")?,
            flush_interval: variables.get("GPU_PROF_FLUSH_INTERVAL")?,
        },
        counters: Counters {
            names: variables.get("GPU_PROF_COUNTERS")?.map(|names| vec![names]),
            kernels: variables.get("GPU_PROF_KERNELS")?,
            launches: variables.get("GPU_PROF_LAUNCHES")?,
            replay: variables.get("GPU_PROF_REPLAY")?,
            sample: variables.get("GPU_PROF_SAMPLE")?.map(|names| vec![names]),
            sample_interval: variables.get("GPU_PROF_SAMPLE_INTERVAL")?,
            stalls: variables.get("GPU_PROF_STALLS")?,
            ..Counters::default()
        },
        backends: Backends::with_paths(
            ["GPU_PROF_CUPTI_LIBRARY", "GPU_PROF_ROCPROFILER_LIBRARY", "GPU_PROF_SCENARIO"]
                .map(|name| variables.path(name)),
        ),
        ..Config::default()
    })
}

//! What a config file can say. The doc comments here are the JSON schema's descriptions, and the help in errors.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::counters::Counters;
use super::values::{
    Argument, CounterName, GraphMode, Interval, KernelText, MaxSize, StartRule, Time, Traced, VariableName,
    VariableValue,
};
use crate::sink::{STDOUT, Sink, SinkKind};
use crate::template;

/// A run file or machine config of gpu-prof. Paths are relative to the file.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The program and its arguments, as in `command = ["python", "train.py"]`.
    #[schemars(length(min = 1))]
    pub command: Option<Vec<Argument>>,
    /// The folder that `command` runs in, as in `workdir = ".."`. By default, that of this file.
    pub workdir: Option<PathBuf>,
    /// The recording's folder, as in `output = "runs/train.gpuprof"`.
    #[schemars(extend("x-flag" = "output"))]
    pub output: Option<PathBuf>,
    /// A file for Prometheus's textfile collector, as in `prometheus = "/var/lib/node_exporter/train.prom"`.
    #[schemars(extend("x-flag" = "prometheus"))]
    pub prometheus: Option<PathBuf>,
    /// Whether to replace an earlier recording, as in `force = true`.
    #[schemars(extend("x-flag" = "force"))]
    pub force: Option<bool>,
    /// Whether to leave out the summary, as in `quiet = true`.
    #[schemars(extend("x-flag" = "quiet"))]
    pub quiet: Option<bool>,
    /// The way to trace the GPU, as in `backend = "cupti"`. "auto" leaves the choice to the machine.
    #[schemars(extend("x-flag" = "backend"))]
    pub backend: Option<String>,
    /// Variables for the program, under `[env]` and in quotes, as in `OMP_NUM_THREADS = "4"`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub env: BTreeMap<VariableName, VariableValue>,
    /// What to record and when, under `[trace]`.
    pub trace: Trace,
    /// Hardware counters, under `[counters]`.
    pub counters: Counters,
    /// What counts as communication, under `[communication]`.
    pub communication: Communication,
    /// The options of each backend, as under `[backends.cupti]`.
    pub backends: Backends,
    /// More outputs, each under its own `[[sink]]`.
    pub sink: Option<Vec<Sink>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trace {
    /// The events to record, as in `what = ["gpu", "api", "markers", "stacks", "memory", "gpu-metrics", "mpi"]`.
    #[schemars(length(min = 1))]
    #[schemars(extend("x-flag" = "trace"))]
    pub what: Option<Vec<Traced>>,
    /// How CUDA graphs are traced, as in `graphs = "whole"`, or "nodes".
    #[schemars(extend("x-flag" = "graphs"))]
    pub graphs: Option<GraphMode>,
    /// When to record, as in `start = "range:step"`, or "launch", "profiler-api" or "manual".
    #[schemars(extend("x-flag" = "start"))]
    pub start: Option<StartRule>,
    /// How many instances of the range to pass over, as in `skip = 10`.
    #[schemars(extend("x-flag" = "skip"))]
    pub skip: Option<u64>,
    /// How many instances of the range to record, as in `count = 5`.
    #[schemars(extend("x-flag" = "count"))]
    pub count: Option<NonZeroU64>,
    /// How long after the launch to record nothing, as in `delay = "10s"`.
    #[schemars(extend("x-flag" = "delay"))]
    pub delay: Option<Time>,
    /// How long to record, as in `duration = "30s"`.
    #[schemars(extend("x-flag" = "duration"))]
    pub duration: Option<Interval>,
    /// How often a window of `duration` opens, as in `every = "60s"`.
    #[schemars(extend("x-flag" = "every"))]
    pub every: Option<Interval>,
    /// How much of the newest trace to keep, as in `keep = "60s"`.
    #[schemars(extend("x-flag" = "keep"))]
    pub keep: Option<Interval>,
    /// The size that the recording stays under, as in `max_size = "1GB"`.
    #[schemars(extend("x-flag" = "max-size"))]
    pub max_size: Option<MaxSize>,
    /// How long nothing may finish on the GPU before that is called a hang, as in `hang_after = "60s"`.
    #[schemars(extend("x-flag" = "hang-after"))]
    pub hang_after: Option<Interval>,
    /// How often GPU records are written, as in `flush_interval = "100ms"`.
    #[schemars(extend("x-flag" = "flush-interval"))]
    pub flush_interval: Option<Interval>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Communication {
    /// More kernels that wait for other GPUs, each by a part of its name, as in `kernels = ["halo_exchange"]`.
    pub kernels: Option<Vec<KernelText>>,
}

impl Communication {
    pub fn texts(&self) -> Vec<String> {
        self.kernels.iter().flatten().map(|text| text.0.clone()).collect()
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Backends {
    /// For NVIDIA GPUs, under `[backends.cupti]`.
    pub cupti: Cupti,
    /// For the simulated GPU, under `[backends.mock]`.
    pub mock: Mock,
    /// For AMD GPUs, under `[backends.rocm]`.
    pub rocm: Rocm,
}

impl Backends {
    /// With CUPTI's library, rocprofiler-sdk's and the mock's scenario.
    pub fn with_paths([cupti, rocprofiler, scenario]: [Option<PathBuf>; 3]) -> Backends {
        // The program may change folder before it opens these.
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        Backends {
            cupti: Cupti { library: cupti.map(absolute) },
            mock: Mock { scenario: scenario.map(absolute) },
            rocm: Rocm { library: rocprofiler.map(absolute), counters: None },
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rocm {
    /// The rocprofiler-sdk to use, as in `library = "/opt/rocm/lib/librocprofiler-sdk.so"`.
    #[schemars(extend("x-flag" = "rocprofiler-library"))]
    pub library: Option<PathBuf>,
    /// What to measure on AMD GPUs in place of `counters.names`, as in `counters = ["SQ_WAVES", "FETCH_SIZE"]`.
    pub counters: Option<Vec<CounterName>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cupti {
    /// The CUPTI to use, as in `library = "/opt/cuda/lib64/libcupti.so.13"`.
    #[schemars(extend("x-flag" = "cupti-library"))]
    pub library: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mock {
    /// What the simulated GPU plays, as in `scenario = "hang.scenario"`.
    #[schemars(extend("x-flag" = "scenario"))]
    pub scenario: Option<PathBuf>,
}

impl Config {
    /// Takes from `lower` whatever this does not set.
    pub fn over(self, mut lower: Config) -> Config {
        lower.env.extend(self.env);
        lower.communication.kernels.get_or_insert_default().extend(self.communication.kernels.unwrap_or_default());
        let (trace, below) = (self.trace, lower.trace);
        // A skip or count belongs to the start that it was written for.
        let keeps_range = trace.start.as_ref().is_none_or(StartRule::is_range);
        // A layer that asks for counters has the say on every backend.
        lower.backends.rocm.counters.take_if(|_| self.counters.names.is_some() || self.counters.sample.is_some());
        Config {
            workdir: if self.command.is_some() { self.workdir } else { self.workdir.or(lower.workdir) },
            command: self.command.or(lower.command),
            output: self.output.or(lower.output),
            prometheus: self.prometheus.or(lower.prometheus),
            force: self.force.or(lower.force),
            quiet: self.quiet.or(lower.quiet),
            backend: self.backend.or(lower.backend),
            env: lower.env,
            trace: Trace {
                what: trace.what.or(below.what),
                graphs: trace.graphs.or(below.graphs),
                start: trace.start.or(below.start),
                skip: trace.skip.or(below.skip.filter(|_| keeps_range)),
                count: trace.count.or(below.count.filter(|_| keeps_range)),
                delay: trace.delay.or(below.delay),
                duration: trace.duration.or(below.duration),
                every: trace.every.or(below.every),
                keep: trace.keep.or(below.keep),
                max_size: trace.max_size.or(below.max_size),
                hang_after: trace.hang_after.or(below.hang_after),
                flush_interval: trace.flush_interval.or(below.flush_interval),
            },
            counters: self.counters.over(lower.counters),
            communication: lower.communication,
            backends: Backends {
                cupti: Cupti { library: self.backends.cupti.library.or(lower.backends.cupti.library) },
                mock: Mock { scenario: self.backends.mock.scenario.or(lower.backends.mock.scenario) },
                rocm: Rocm {
                    library: self.backends.rocm.library.or(lower.backends.rocm.library),
                    counters: self.backends.rocm.counters.or(lower.backends.rocm.counters),
                },
            },
            sink: self.sink.or(lower.sink),
        }
    }

    /// Makes its paths relative to `folder`. A leading `~` is the user's home, as no shell has seen these.
    pub fn anchor(&mut self, folder: &Path) {
        let within = |path: &Path, spelled: fn(&Path) -> PathBuf| {
            let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
            in_home.map_or_else(|| spelled(folder).join(path), |(rest, home)| spelled(&home).join(rest))
        };
        let anchored = |path: &Path| within(path, Path::to_owned);
        let Backends { cupti, mock, rocm } = &mut self.backends;
        let own = [&mut self.workdir, &mut cupti.library, &mut rocm.library, &mut mock.scenario];
        own.into_iter().flatten().for_each(|path| *path = anchored(path));
        let templates = [&mut self.output, &mut self.prometheus].into_iter().flatten();
        templates.for_each(|path| *path = within(path, template::escaped));
        for sink in self.sink.iter_mut().flatten() {
            if let SinkKind::Plugin(library) = &mut sink.kind {
                *library = anchored(library);
            }
            let path = sink.path.iter_mut().filter(|path| *path != Path::new(STDOUT));
            path.for_each(|path| *path = within(path, template::escaped));
        }
        let lists = [&mut self.counters.names, &mut rocm.counters].into_iter().flatten().flatten();
        for (name, _) in lists.flat_map(|list| &mut list.0) {
            if let Some(file) = name.strip_prefix('@') {
                *name = format!("@{}", anchored(file.as_ref()).display());
            }
        }
    }
}

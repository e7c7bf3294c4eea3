//! Reads the layers, and makes a plan of them.

use std::path::PathBuf;

use gpu_prof_core::{Calls, CounterUsage, Counting, Keep, Nanos, Operators, Start, What, WindowPlan};

use crate::places::{machine_files, path_variable};
use crate::template::{self, Template};
use crate::usage::Warn;
use crate::{AUTO, Config, ConfigFile, Names, Plan, Sink, StartRule, Trace, Traced, Usage, variables};

const DEFAULT_FLUSH_INTERVAL: Nanos = 100_000_000;

/// The top layer, which a command line gives.
#[derive(Default)]
pub struct Overrides {
    pub run_file: Option<PathBuf>,
    pub config: Config,
    /// For the sinks that take them.
    pub sink_options: Vec<(String, String)>,
    /// Settings that mean nothing by themselves, each as the user wrote its name and with the counters that it is about.
    pub needs: Vec<(&'static str, CounterUsage)>,
}

#[derive(Clone, Copy)]
pub struct Loader {
    pub names: Names,
    pub warn: Warn,
}

impl Loader {
    pub fn load(self, Overrides { run_file, config, sink_options, needs }: Overrides) -> Result<Plan, Usage> {
        let (config, files) = self.layered(run_file, config)?;
        self.plan(config, files, sink_options, &needs)
    }

    /// For a command that runs no program, and so cannot fail on what only a run has, such as a rank for its output's path.
    pub fn load_for_machine(self, overrides: Overrides) -> Result<Plan, Usage> {
        let (mut config, files) = self.layered(overrides.run_file, overrides.config)?;
        (config.output, config.prometheus, config.sink, config.counters.names, config.backends.rocm.counters) =
            Default::default();
        self.plan(config, files, Vec::new(), &[])
    }

    /// For a command that takes nothing else from the config.
    pub fn load_sinks(self, overrides: Overrides) -> Result<Vec<Sink>, Usage> {
        let (config, _) = self.layered(overrides.run_file, overrides.config)?;
        with_options(config.sink.unwrap_or_default(), overrides.sink_options, self.names)
    }

    /// For a command that only reads a trace.
    pub fn load_for_reading(self, run_file: Option<PathBuf>) -> Result<(), Usage> {
        self.read_files(run_file).map(drop)
    }

    fn layered(self, run_file: Option<PathBuf>, top: Config) -> Result<(Config, Vec<ConfigFile>), Usage> {
        let (config, files) = self.read_files(run_file)?;
        Ok((top.over(variables::from_variables(self.names)?.over(config)), files))
    }

    /// From here on, the kernels that they name count as communication.
    fn read_files(self, run_file: Option<PathBuf>) -> Result<(Config, Vec<ConfigFile>), Usage> {
        let run_file = run_file.or_else(|| path_variable("GPU_PROF_CONFIG"));
        let (mut config, mut files) = (Config::default(), Vec::new());
        for path in machine_files().filter(|path| path.exists()).chain(run_file) {
            let (file, layer) = ConfigFile::read(&path, self.names)?;
            config = layer.over(config);
            files.push(file);
        }
        gpu_prof_strings::add_communication_kernels(&config.communication.texts());
        Ok((config, files))
    }

    fn plan(
        self,
        config: Config,
        files: Vec<ConfigFile>,
        options: Vec<(String, String)>,
        needs: &[(&str, CounterUsage)],
    ) -> Result<Plan, Usage> {
        let trace = config.trace;
        if !trace.start.as_ref().is_some_and(StartRule::is_range) {
            let given = [("skip", trace.skip.is_some()), ("count", trace.count.is_some())];
            if let Some((key, _)) = given.into_iter().find(|(_, given)| *given) {
                let message = format!("`{key}` counts instances of a range, so it needs");
                return Err(match files.iter().rfind(|file| file.has(&["trace", key])) {
                    Some(file) => file.blame(&["trace", key], &format!("{message} `start = \"range:NAME\"`")),
                    None => Usage(format!("{message} --start range:NAME")),
                });
            }
        }
        if let Some(message) = fault_of_period(&trace) {
            return Err(match files.iter().rfind(|file| file.has(&["trace", "every"])) {
                Some(file) => file.blame(&["trace", "every"], message),
                None => Usage(format!("{message}, as in --every 60s --duration 1s")),
            });
        }
        let mut flush_interval = trace.flush_interval.map_or(DEFAULT_FLUSH_INTERVAL, |interval| interval.0);
        let counting = config.counters.counting(&mut flush_interval, self.warn)?;
        let counting_on_rocm = config
            .backends
            .rocm
            .counters
            .as_ref()
            .map(|names| config.counters.for_launches(names, self.warn))
            .transpose()?;
        let is_used = |usage| {
            counting.iter().chain(&counting_on_rocm).any(|own| own.counters().is_some_and(|own| own.1 == usage))
        };
        let is_for_stalls = |flag| flag == "--kernels" && matches!(counting, Some(Counting::Stalls(_)));
        if let Some((flag, needed)) =
            needs.iter().copied().find(|&(flag, needed)| !is_used(needed) && !is_for_stalls(flag))
        {
            let other = if needed == CounterUsage::Samples { "--sample" } else { "--counters" };
            return Err(Usage(format!("{flag} is about hardware counters, so it needs {other} LIST")));
        }
        // The agent must know them too, since such a kernel hangs if it is replayed.
        let communicating = Some(config.communication.texts().join("\n"))
            .filter(|texts| !texts.is_empty() && is_used(CounterUsage::Launches))
            .map(|texts| (gpu_prof_strings::COMMUNICATION_VARIABLE.to_owned(), texts));
        Ok(Plan {
            counting,
            counting_on_rocm,
            replay: config.counters.replay.as_ref().map(|replay| replay.0),
            formulas: config.counters.formulas(),
            command: config.command.into_iter().flatten().map(|argument| argument.0).collect(),
            workdir: config.workdir,
            environment: config.env.into_iter().map(|(name, value)| (name.0, value.0)).chain(communicating).collect(),
            output: config.output.as_deref().map(template::for_this_process).transpose()?,
            output_for_each: config
                .output
                .as_deref()
                .map(Template::of_path)
                .transpose()?
                .filter(|own| !own.is_same_for_all()),
            prometheus: config.prometheus.as_deref().map(template::for_this_process).transpose()?,
            force: config.force.unwrap_or(false),
            quiet: config.quiet.unwrap_or(false),
            backend: config.backend.map_or(Ok(AUTO), |name| self.names.backend(&name)).map_err(Usage)?,
            backends: config.backends,
            names_mpi: trace.what.as_ref().is_some_and(|traced| traced.contains(&Traced("mpi"))),
            what: What {
                whole_graphs: trace.graphs.is_some_and(|mode| mode.0 == "whole"),
                is_periodic: trace.every.is_some(),
                ..trace.what.map_or(What::default(), |traced| what(&traced))
            },
            window: WindowPlan {
                start: trace.start.map(|start| start.0).unwrap_or_default(),
                skip: trace.skip.unwrap_or(0),
                count: trace.count.map(u64::from),
                delay: trace.delay.map_or(0, |delay| delay.0),
                duration: trace.duration.map(|duration| duration.0),
                every: trace.every.map(|every| every.0),
            },
            keep: (trace.keep.is_some() || trace.max_size.is_some()).then(|| Keep {
                time: trace.keep.map_or(Nanos::MAX, |time| time.0),
                bytes: trace.max_size.map(|size| size.0),
            }),
            hang_after: trace.hang_after.map_or(gpu_prof_core::default_hang_after(), |time| time.0),
            flush_interval,
            sinks: with_options(config.sink.unwrap_or_default(), options, self.names)?,
            files: files.into_iter().map(|file| file.path).collect(),
        })
    }
}

fn fault_of_period(trace: &Trace) -> Option<&'static str> {
    let every = trace.every.as_ref()?;
    if trace.start.as_ref().is_some_and(|start| start.0 != Start::Launch) {
        return Some("`every` opens windows by the clock, so leave out `start`");
    }
    trace
        .duration
        .as_ref()
        .is_none_or(|duration| duration >= every)
        .then_some("`every` needs a `duration` that is shorter")
}

fn with_options(mut sinks: Vec<Sink>, options: Vec<(String, String)>, names: Names) -> Result<Vec<Sink>, Usage> {
    for (key, value) in options {
        let mut takers = sinks.iter_mut().filter(|sink| (names.takes_option)(&sink.kind, &key)).peekable();
        if takers.peek().is_none() {
            return Err(Usage(format!(
                "none of the sinks takes the option `{key}`. --sink-option is for plugins, and for the `weight` of pprof and folded"
            )));
        }
        takers.for_each(|sink| _ = sink.options.insert(key.clone(), value.clone()));
    }
    sinks.iter_mut().try_for_each(|sink| sink.path.take().map_or(Ok(()), |path| sink.write_to(&path)))?;
    Ok(sinks)
}

fn what(traced: &[Traced]) -> What {
    let has = |word| traced.contains(&Traced(word));
    let operators = match (has("torch-shapes"), has("torch")) {
        (true, _) => Operators::WithShapes,
        (false, true) => Operators::Names,
        (false, false) => Operators::None,
    };
    // An operator comes as a marker, and finds its kernels by their launches. A fault shows in a call's result.
    let needs = |word| has(word) || operators != Operators::None || has("faults") || has("native-stacks");
    // A stack belongs to a call, and has the time of that call's work.
    let calls = match (has("api-all"), needs("api") || has("stacks")) {
        (true, _) => Calls::All,
        (false, true) => Calls::Working,
        (false, false) => Calls::None,
    };
    What {
        gpu: needs("gpu") || has("stacks") || has("memory") || has("gpu-metrics"),
        calls,
        markers: needs("markers"),
        hsa: has("hsa"),
        operators,
        faults: has("faults"),
        stacks: needs("stacks"),
        memory: needs("memory"),
        gpu_metrics: needs("gpu-metrics"),
        mpi: needs("mpi"),
        native_stacks: has("native-stacks"),
        ..What::default()
    }
}

//! Flags as the top layer of the config.

use std::ffi::OsString;

use gpu_prof_config::{Argument, Backends, Config, Counters, Overrides, Trace};
use gpu_prof_core::CounterUsage;

use crate::cli::{CounterFlags, MachineFlags, RecordFlags, RunFlags};

pub fn of_run(flags: RunFlags, command: Vec<OsString>) -> Overrides {
    let RecordFlags {
        output,
        force,
        machine,
        trace,
        graphs,
        start,
        skip,
        count,
        delay,
        duration,
        every,
        keep,
        max_size,
        hang_after,
        flush_interval,
        counters,
    } = flags.record;
    let needs = counting_needed_by(&counters);
    let config = Config {
        command: (!command.is_empty()).then(|| command.into_iter().map(Argument).collect()),
        output,
        prometheus: flags.prometheus,
        force: force.then_some(true),
        quiet: flags.quiet.then_some(true),
        backend: machine.backend.map(str::to_owned),
        trace: Trace {
            what: trace,
            graphs,
            start,
            skip,
            count,
            delay,
            duration,
            every,
            keep,
            max_size,
            hang_after,
            flush_interval,
        },
        counters: Counters {
            names: counters.counters,
            kernels: counters.kernels,
            launches: counters.launches,
            replay: counters.replay,
            communication: counters.communication_kernels.then_some(true),
            timeout: counters.replay_timeout,
            sample: counters.sample,
            sample_interval: counters.sample_interval,
            stalls: counters.stalls.then_some(true),
            stall_period: counters.stall_period,
            derived: Default::default(),
        },
        backends: Backends::with_paths([machine.cupti_library, machine.rocprofiler_library, machine.scenario]),
        sink: Some(flags.sinks.sink).filter(|sinks| !sinks.is_empty()),
        ..Config::default()
    };
    Overrides { run_file: machine.config, config, sink_options: flags.sinks.sink_option, needs }
}

pub fn of_machine(machine: MachineFlags) -> Overrides {
    of_run(RunFlags { record: RecordFlags { machine, ..RecordFlags::default() }, ..RunFlags::default() }, Vec::new())
}

/// The flags that were given and mean nothing by themselves.
fn counting_needed_by(flags: &CounterFlags) -> Vec<(&'static str, CounterUsage)> {
    let all = [
        ("--kernels", flags.kernels.is_some(), CounterUsage::Launches),
        ("--launches", flags.launches.is_some(), CounterUsage::Launches),
        ("--replay", flags.replay.is_some(), CounterUsage::Launches),
        ("--replay-timeout", flags.replay_timeout.is_some(), CounterUsage::Launches),
        ("--communication-kernels", flags.communication_kernels, CounterUsage::Launches),
        ("--sample-interval", flags.sample_interval.is_some(), CounterUsage::Samples),
    ];
    all.into_iter().filter(|&(_, is_given, _)| is_given).map(|(flag, _, usage)| (flag, usage)).collect()
}

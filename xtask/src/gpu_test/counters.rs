//! Counters come to what the source of a kernel says, and to what ncu finds. Each check needs the GPU to itself.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gpu_prof_core::ProblemKind::{CountersFailed, DroppedRecords, NotMeasured};
use gpu_prof_core::{MetricValue, ProblemKind};
use gpu_prof_strings::symbol;

use super::traced::{Traced, same, trace, with_cupti};
use crate::rig::{self, Check, Rig, SEVEN_METRICS};
use crate::shell;

pub const CHECKS: &[(&str, Check)] = &[
    ("counters of known_counts, kernel replay", |rig| known_counts(rig, "--replay=kernel")),
    ("counters of known_counts, application replay", |rig| known_counts(rig, "--replay=application")),
    ("counters as ncu", as_ncu),
    ("counters in a graph", in_a_graph),
    ("counters of the set all", every_name),
    ("counters of a link", link),
    ("counters of tensor cores", tensor_cores),
    ("counters of several threads", |rig| contention(rig, "threads")),
    ("counters of several contexts", |rig| contention(rig, "contexts")),
    ("counters of every entry point", |rig| launches(rig, "entry-points", &[], "quick 8")),
    ("counters during a capture", |rig| launches(rig, "slow-capture", &[], "quick 3, spin 1")),
    ("counters across a reset", |rig| launches(rig, "reset", &[], "quick 2, spin 1")),
    ("counters hold no buffer back", nothing_held_back),
    ("counters skip communication", peers),
    ("counters with CUPTI 12.4", too_old),
    ("counters sampled", sampled),
    ("sampling goes on after an overflow", overflowed),
];

pub const KERNELS: [&str; 3] = ["add_one", "saxpy", "horner"];
const INSTRUCTIONS: &str = "smsp__inst_executed.sum";
const BYTES_READ: &str = "dram__bytes_read.sum";
pub const TENSOR_OPERATIONS: f64 = 2.0 * 2048.0 * 2048.0 * 2048.0;

/// By a kernel's base name, one for each of its measured launches. NaN has no value.
fn values(traced: &Traced, counter: &str) -> BTreeMap<String, Vec<f64>> {
    let (names, mut all) = (&traced.run.names, BTreeMap::<_, Vec<_>>::new());
    for own in traced.events.measurements.iter().filter(|own| names.get(own.counter) == counter) {
        all.entry(symbol::base_name(names.get(own.kernel)))
            .or_default()
            .push(own.value.map_or(f64::NAN, MetricValue::get));
    }
    all
}

fn of_known_kernels(traced: &Traced, counter: &str) -> [Vec<f64>; 3] {
    let mut all = values(traced, counter);
    KERNELS.map(|kernel| all.remove(kernel).unwrap_or_default())
}

fn run_known_counts(rig: &Rig, flags: &[&str], steps: &str) -> Result<Traced> {
    let traced = trace(rig, flags, &[&rig.program("known_counts"), steps])?.ended(0, &[])?;
    ensure!(traced.stdout.lines().all(|line| line == "result ok") && !traced.stdout.is_empty(), "{}", traced.stdout);
    Ok(traced)
}

fn known_counts(rig: &Rig, replay: &str) -> Result<String> {
    let traced = run_known_counts(rig, &["--counters=flop_count_sp,flop_count_dp,warps_launched", replay], "20")?;
    for (counter, wanted) in [
        ("flop_count_sp", [16_777_216.0, 33_554_432.0, 0.0]),
        ("flop_count_dp", [0.0, 0.0, 2_147_483_648.0]),
        ("warps_launched", [524_288.0; 3]),
    ] {
        same(counter, of_known_kernels(&traced, counter), wanted.map(|value| [value; 3]))?;
    }
    same("the timed kernels", traced.tally(), "add_one 17, horner 17, saxpy 17")?;
    Ok(format!("every value is exact; {}", traced.stderr.lines().next().unwrap_or_default()))
}

/// Gives the values of a metric as [`of_known_kernels`] does.
fn by_ncu(rig: &Rig, metrics: &str, arguments: &[&str]) -> Result<impl Fn(&str) -> [Vec<f64>; 3] + use<>> {
    let flags = ["--csv", "--clock-control=none", "--metrics", metrics, &rig.program("known_counts")];
    let rows = rows(&String::from_utf8(shell::output(rig::ncu().args(flags).args(arguments))?)?, "ID")?;
    Ok(move |metric: &str| {
        KERNELS.map(|kernel| {
            let own = rows.iter().filter(|row| row["Kernel Name"].contains(kernel) && row["Metric Name"] == metric);
            Vec::from_iter(own.map(|row| row["Metric Value"].replace(',', "").parse().unwrap_or(f64::NAN)))
        })
    })
}

fn in_a_graph(rig: &Rig) -> Result<String> {
    let of_flops =
        ["fadd", "ffma", "dfma"].map(|kind| format!("smsp__sass_thread_inst_executed_op_{kind}_pred_on.sum"));
    let natives = format!("{INSTRUCTIONS},{}", of_flops.join(","));
    let (theirs, all) = (by_ncu(rig, &natives, &["3", "graph"])?, format!("{natives},flop_count_sp,flop_count_dp"));
    let outside = run_known_counts(rig, &["--counters", &all], "3")?;
    for replay in ["--replay=kernel", "--replay=application"] {
        let inside =
            trace(rig, &["--counters", &all, replay], &[&rig.program("known_counts"), "20", "graph"])?.ended(0, &[])?;
        all.split(',')
            .try_for_each(|own| same(own, of_known_kernels(&inside, own), of_known_kernels(&outside, own)))?;
        natives.split(',').try_for_each(|own| same(own, of_known_kernels(&inside, own), theirs(own)))?;
        same("the timed kernels", inside.tally(), "add_one 17, horner 17, saxpy 17")?;
        inside.says("node run alone")?;
    }
    let first = |counter| of_known_kernels(&outside, counter).map(|own| own.first().copied().unwrap_or(f64::NAN));
    let [instructions, single, double] = [INSTRUCTIONS, "flop_count_sp", "flop_count_dp"].map(first);
    Ok(format!("as outside it and as ncu's: instructions {instructions:?}, FLOPs {single:?} and {double:?}"))
}

fn as_ncu(rig: &Rig) -> Result<String> {
    let metrics = format!("{INSTRUCTIONS},{BYTES_READ}");
    let theirs = by_ncu(rig, &metrics, &["3"])?;
    let mut seen = format!("instructions {:?}", theirs(INSTRUCTIONS).map(|values| values.first().copied()));
    for (replay, metrics) in [("kernel", SEVEN_METRICS), ("application", SEVEN_METRICS), ("kernel", &metrics)] {
        let traced = run_known_counts(rig, &["--counters", metrics, "--replay", replay], "3")?;
        same("instructions", of_known_kernels(&traced, INSTRUCTIONS), theirs(INSTRUCTIONS))?;
        let (ours, theirs) = (of_known_kernels(&traced, BYTES_READ), theirs(BYTES_READ));
        let ratios = Vec::from_iter(ours[..2].concat().iter().zip(theirs.concat()).map(|(ours, theirs)| ours / theirs));
        seen +=
            &format!("; bytes read over ncu's, {} metrics, {replay} replay {ratios:.4?}", metrics.split(',').count());
        ensure!(ratios.len() == 6 && ratios.iter().all(|ratio| (ratio - 1.0).abs() <= 0.02), "{seen}");
    }
    Ok(seen)
}

fn every_name(rig: &Rig) -> Result<String> {
    let traced = run_known_counts(rig, &["--counters=all", "--launches=1", "--kernels=saxpy"], "2")?;
    let lacking = traced.events.measurements.iter().filter(|own| own.value.is_none());
    let lacking = Vec::from_iter(lacking.map(|own| traced.run.names.get(own.counter)));
    same("flop_count_sp", &values(&traced, "flop_count_sp")["saxpy"], &[33_554_432.0])?;
    same("gld_efficiency", &values(&traced, "gld_efficiency")["saxpy"], &[100.0])?;
    Ok(format!("{}; with no value: {lacking:?}", traced.stderr.lines().next().unwrap_or_default()))
}

fn link(rig: &Rig) -> Result<String> {
    let flags = ["--counters=pcie_total_data_received,warps_launched", "--replay=application", "--launches=1"];
    let traced = run_known_counts(rig, &flags, "2")?;
    same("warps_launched", of_known_kernels(&traced, "warps_launched"), [[524_288.0]; 3])?;
    let bytes = of_known_kernels(&traced, "pcie_total_data_received").concat();
    ensure!(bytes.iter().all(|bytes| bytes.is_finite()), "{bytes:?}");
    Ok(format!("{bytes:?} bytes over PCIe"))
}

fn tensor_cores(rig: &Rig) -> Result<String> {
    let traced = trace(rig, &["--counters=roofline"], &["python3", &rig.source("matmul.py")])?.ended(0, &[])?;
    let operations = values(&traced, "flop_count_tensor").into_values().flatten().sum::<f64>();
    same("flop_count_tensor", operations, TENSOR_OPERATIONS)?;
    Ok(format!("{operations} operations"))
}

fn contention(rig: &Rig, how: &str) -> Result<String> {
    let flags = ["--counters=flop_count_sp,ipc", "--launches=6", "--kernels=add"];
    let traced = trace(rig, &flags, &[&rig.program("contention"), how])?.ended(0, &[])?;
    for values in traced.events.measured_launches() {
        same("additions", values[0].value.map(MetricValue::get), Some(values[0].block[0].into()))?;
    }
    same(
        "measured and timed launches",
        [traced.events.measured_launches().count(), traced.kernels()["add"] as usize],
        [18, 12],
    )?;
    Ok("18 launches, each with its own count".to_owned())
}

fn launches(rig: &Rig, how: &str, warnings: &[ProblemKind], wanted: &str) -> Result<String> {
    let flags = ["--counters=warps_launched", "--launches=all"];
    let traced = trace(rig, &flags, &[&rig.program("launches"), how])?.ended(0, warnings)?;
    let count = |(kernel, values): (String, Vec<f64>)| {
        format!("{kernel} {}", values.into_iter().filter(|&warps| warps == 1.0).count())
    };
    let measured = Vec::from_iter(values(&traced, "warps_launched").into_iter().map(count)).join(", ");
    same("measured launches", &*measured, wanted)?;
    Ok(measured)
}

/// The records of so many launches are more than the agent lets CUPTI hold back, so it would warn.
fn nothing_held_back(rig: &Rig) -> Result<String> {
    let program = [&rig.program("launch_storm"), "1200000"];
    let traced = trace(rig, &["--counters=warps_launched", "--launches=1"], &program)?.ended(0, &[])?;
    same("timed kernels", traced.events.kernels.len(), 1_199_999)?;
    Ok("1,199,999 kernels after the measured one".to_owned())
}

fn peers(rig: &Rig) -> Result<String> {
    let program = [&rig.program("contention"), "peers"];
    let skipped = trace(rig, &["--counters=warps_launched"], &program)?.ended(0, &[NotMeasured])?;
    skipped.says("ncclDevKernel_Exchange, a communication kernel")?;
    same("the output", &*skipped.stdout, "peers_met 1\n")?;
    let flags = ["--counters=warps_launched", "--communication-kernels", "--replay-timeout=1500ms"];
    trace(rig, &flags, &program)?
        .ended(1, &[CountersFailed])?
        .says("Measuring ncclDevKernel_Exchange has taken over")?;
    Ok("the peers met; forced, the timeout named the kernel".to_owned())
}

fn too_old(rig: &Rig) -> Result<String> {
    let flags = ["--counters=ipc", &with_cupti(rig, "12.4")];
    let traced = trace(rig, &flags, &[&rig.program("known_counts")])?.ended(1, &[CountersFailed])?;
    traced.says("Counters need CUPTI 12.6 or later")?;
    same("kernels", traced.events.kernels.len(), 60)?;
    Ok("refused, and the trace is whole".to_owned())
}

fn sampled(rig: &Rig) -> Result<String> {
    const STEPS: usize = 3000;
    let replayed = run_known_counts(rig, &["--counters", BYTES_READ], "3")?;
    let replayed = of_known_kernels(&replayed, BYTES_READ).concat().iter().sum::<f64>() / 3.0 * STEPS as f64;
    let traced = run_known_counts(rig, &["--sample=overview"], &STEPS.to_string())?;
    same("kernels", traced.events.kernels.len(), 3 * STEPS)?;
    let read = traced.events.samples.iter().filter(|own| traced.run.names.get(own.counter) == "dram_read_bytes");
    let sampled =
        read.map(|own| own.value.map(MetricValue::get)).sum::<Option<f64>>().context("a sample has no value")?;
    let seen =
        format!("{:.2} GB sampled, {:.2} GB replayed, ratio {:.4}", sampled / 1e9, replayed / 1e9, sampled / replayed);
    ensure!((sampled / replayed - 1.0).abs() <= 0.1, "{seen}");
    let report = shell::output(rig.gpu_prof().args(["stats", "-r", "samples"]).arg(&traced.folder))?;
    ensure!(String::from_utf8(report)?.contains("GPU 0"), "the report lacks the device");
    Ok(seen)
}

/// The process is stopped for longer than the device's buffer lasts.
fn overflowed(rig: &Rig) -> Result<String> {
    let script = format!("{} long & sleep 2; kill -STOP $!; sleep 2; kill -CONT $!; wait", rig.program("in_flight"));
    let traced = trace(rig, &["--sample=overview", "--sample-interval=100us"], &["sh", "-c", &script])?;
    let traced = traced.ended(0, &[DroppedRecords])?;
    let kernel = traced.events.kernels.first().context("there is no kernel")?.work.span;
    let last = traced
        .events
        .hardware_samples(&traced.run.names)
        .map(|own| own.span.end)
        .max()
        .context("there is no sample")?;
    ensure!(last >= kernel.end, "the samples end {} ms before the kernel does", (kernel.end - last) / 1_000_000);
    Ok(format!("samples reach the kernel's end; {}", traced.health.notes(&traced.run).join(" ")))
}

/// The rows of every CSV table in `text`, each under its own table's header.
pub fn rows(text: &str, first_header: &str) -> Result<Vec<Row>> {
    let lines = Vec::from_iter(text.lines().filter(|line| line.starts_with('"')));
    let mut rows = Vec::new();
    for table in lines.chunk_by(|_, next| !next.starts_with(&format!("\"{first_header}\","))) {
        for row in csv::Reader::from_reader(table.join("\n").as_bytes()).deserialize() {
            rows.push(row?);
        }
    }
    Ok(rows)
}

pub(crate) type Row = BTreeMap<String, String>;

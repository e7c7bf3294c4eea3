//! The time of many devices, with a row for those that are alike.

use gpu_prof_analysis::DeviceTime;
use gpu_prof_strings::{text, units};
use gpu_prof_trace::Numbers;

/// Devices are alike if no share of their time, nor that time itself, differs by more.
const ALIKE: f64 = 0.1;
const MOST_ROWS: usize = 8;

fn shares(device: &DeviceTime) -> [f64; 5] {
    let DeviceTime { compute_ns, exposed_communication_ns, exposed_copy_ns, idle_ns, startup_ns, span_ns, .. } =
        *device;
    [compute_ns, exposed_communication_ns, exposed_copy_ns, idle_ns, startup_ns]
        .map(|own| own as f64 / span_ns.max(1) as f64)
}

fn are_alike(one: &DeviceTime, other: &DeviceTime) -> bool {
    let is_as_long = one.span_ns.abs_diff(other.span_ns) as f64 <= ALIKE * one.span_ns as f64;
    is_as_long && shares(one).into_iter().zip(shares(other)).all(|(one, other)| (one - other).abs() <= ALIKE)
}

pub fn table(devices: &[DeviceTime], columns: usize) -> Vec<String> {
    let (mut groups, mut unlike) = (Vec::<Vec<&DeviceTime>>::new(), 0);
    for device in devices {
        match groups.iter().position(|group| are_alike(group[0], device)) {
            Some(at) => groups[at].push(device),
            None if groups.len() < MOST_ROWS => groups.push(vec![device]),
            None => unlike += 1,
        }
    }
    let row = |cells: [&str; 7]| {
        let [span, compute, communication, copies, idle, startup, name] = cells;
        text::fit(
            &format!("{span:>8} {compute:>8} {communication:>8} {copies:>7} {idle:>6} {startup:>9}  {name}"),
            columns,
        )
    };
    let mut lines =
        vec![row(["Time", "Compute", "Comm.", "Copies", "Idle", "Start-up", "Devices, with the means of alike ones"])];
    for group in &groups {
        let mean = |of: &dyn Fn(&DeviceTime) -> f64| group.iter().map(|own| of(own)).sum::<f64>() / group.len() as f64;
        let [compute, communication, copies, idle, startup] =
            std::array::from_fn(|at| format!("{:.1}%", 100.0 * mean(&|own| shares(own)[at])));
        let span = units::duration(mean(&|own| own.span_ns as f64));
        lines.push(row([&span, &compute, &communication, &copies, &idle, &startup, &names(group)]));
    }
    lines.extend((unlike > 0).then(|| format!("({unlike} more in --format json)")));
    lines.extend(text::wrap(
        "Start-up is a part of the other four. With --rank or --device, the idle time is split by cause.",
        columns,
    ));
    lines
}

/// A title is as in "GPU 0: NVIDIA H100 (rank 3)", and the ranks tell most.
fn names(group: &[&DeviceTime]) -> String {
    let rank = |own: &&'_ DeviceTime| own.name.strip_suffix(')')?.rsplit_once("(rank ")?.1.parse::<u32>().ok();
    let Some(mut ranks) = group.iter().map(rank).collect::<Option<Vec<_>>>() else {
        return Vec::from_iter(group.iter().map(|own| own.name.split(':').next().unwrap_or_default())).join(", ");
    };
    ranks.sort_unstable();
    ranks.dedup();
    let run = |run: &[u32]| Numbers { first: run[0].into(), last: run[run.len() - 1].into() }.to_string();
    let runs = Vec::from_iter(ranks.chunk_by(|one, next| one + 1 == *next).map(run));
    format!("{} {}", if ranks.len() > 1 { "ranks" } else { "rank" }, runs.join(", "))
}

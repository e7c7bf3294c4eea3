//! Real recordings of the programs in `tests/workloads/planted`, against what those printed of themselves.

use std::io;
use std::path::PathBuf;

use gpu_prof_core::{Batch, ProcessId, Run, TraceSink, TraceSource};
use gpu_prof_recording::Packed;

use crate::sandbox::{Go, Sandbox, checkout};
use crate::traces::each;

/// Each with its steps, their median in ms, and the time of its loop in ms.
const TRUTH: [(&str, usize, f64, f64); 30] = [
    ("loader", 60, 43.9599, 2604.022),
    ("loader-fixed", 60, 5.3418, 322.500),
    ("recompile", 60, 4.1051, 8703.473),
    ("recompile-fixed", 60, 3.9681, 248.889),
    ("garbage", 80, 4.5752, 3826.237),
    ("garbage-fixed", 80, 4.5166, 359.114),
    ("lengths", 70, 3.8147, 8279.254),
    ("lengths-fixed", 70, 3.6093, 252.674),
    ("frames", 50, 33.1044, 1642.045),
    ("frames-fixed", 50, 2.9309, 146.168),
    ("distances", 40, 9.7464, 380.691),
    ("distances-fixed", 40, 1.4963, 60.014),
    ("history", 75, 38.6750, 2824.566),
    ("history-fixed", 75, 14.0973, 949.727),
    ("loader-torch", 60, 46.8329, 2765.272),
    ("recompile-torch", 60, 4.5060, 8112.250),
    ("decode-cudnn", 96, 4.1764, 2581.033),
    ("residual-small", 300, 0.3308, 110.169),
    ("residual", 300, 0.9992, 299.376),
    // Its host runs 50 steps ahead, so the median that it printed is not that of a step. This is the mean.
    ("residual-fixed", 300, 0.9474, 283.274),
    ("decode", 96, 2.9644, 454.658),
    ("decode-fixed", 16, 3.3383, 175.332),
    ("late_rank", 2 * 50, 26.4404, 1305.526),
    ("late_rank-fixed", 2 * 50, 7.4120, 363.839),
    ("item", 60, 23.5903, 1392.843),
    ("item-fixed", 60, 18.6976, 1031.326),
    ("dataset-stacks", 50, 26.3753, 1288.407),
    ("garbage-stacks", 80, 4.7778, 1959.249),
    ("recompile-stacks", 60, 4.0345, 5125.147),
    ("history-stacks", 75, 26.5446, 1814.053),
];

fn planted(name: &str) -> PathBuf {
    checkout().join(format!("tests/planted/{name}.gpuprof"))
}

struct WithoutRanges(Vec<Batch>);

impl TraceSink for WithoutRanges {
    fn write(&mut self, _: &Run, process: ProcessId, batch: &Batch) -> io::Result<()> {
        self.0[process.0].extend(&Batch { ranges: Vec::new(), operators: Vec::new(), ..batch.clone() });
        Ok(())
    }
}

fn without_ranges(sandbox: &Sandbox, name: &str) -> String {
    let (recording, copy) = (Packed::open(&planted(name)).unwrap(), format!("{name}.gpuprof"));
    let run = recording.run().clone();
    let mut events = WithoutRanges(vec![Batch::default(); run.processes.len()]);
    gpu_prof_trace::replay(recording, &mut events).unwrap();
    crate::totals::write_merged(sandbox, &copy, &run, &events.0);
    copy
}

#[test]
fn with_no_ranges_the_steps_are_within_one_and_their_median_within_3_percent() {
    let sandbox = Sandbox::new();
    for (name, count, median, _) in TRUTH {
        let rows = sandbox.columns(&format!("{} -r steps", without_ranges(&sandbox, name)), &["Duration (ns)"]);
        let mut times = Vec::from_iter(rows.iter().map(|own| own.parse::<f64>().unwrap() / 1e6));
        times.sort_by(f64::total_cmp);
        let ratio = times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]) / median;
        assert!(
            times.len().abs_diff(count) <= 1 && (ratio - 1.0).abs() <= 0.03,
            "{name}: {} steps, {ratio}",
            times.len()
        );
    }
    assert_eq!(each(&sandbox.explain(planted("no-loop"), "")["steps"], "count"), "");
    for (name, kinds) in [("history", ["training evaluation", "60 15"]), ("decode-cudnn", ["A B", "90 6"])] {
        let steps = &sandbox.explain(format!("{name}.gpuprof"), "")["steps"];
        assert_eq!([each(steps, "kind"), each(steps, "count")], kinds);
    }
}

#[test]
fn the_first_finding_is_the_planted_cause_or_says_that_it_is_unknown_and_its_saving_is_within_a_factor_of_2() {
    let (sandbox, unknown) = (Sandbox::new(), "The cause is unknown");
    let loop_ms = |name: &str| TRUTH.iter().find(|own| own.0 == name).unwrap().3;
    for (name, kind, title, remedy) in [
        ("loader", "host_bound", "Waiting for the host", unknown),
        ("loader-torch", "data_loading", "Waiting for data", "num_workers"),
        ("recompile", "slow_steps", "One slow step: 29", unknown),
        ("recompile-torch", "compilation", "Compiling", "TORCH_LOGS=recompiles"),
        ("garbage", "slow_steps", "one in every 10", unknown),
        ("lengths", "compilation", "Compiling", "JAX_EXPLAIN_CACHE_MISSES"),
        ("frames", "pageable_copies", "pageable", "pin_memory"),
        ("distances", "dominant_kernel", "distances", "--kernels distances"),
        ("history", "slow_steps", "grow steadily slower", unknown),
        ("decode", "launch_bound", "Bound by launches", "larger batch"),
        ("residual", "synchronization", "Needless synchronization", "float()"),
        ("item", "synchronization", "Needless synchronization", ".item()"),
        ("late_rank", "late_rank", "wait for rank 1", "--rank 1"),
    ] {
        let findings = &sandbox.explain(planted(name), "")["findings"];
        let has = |key: &str, words| findings[0][key].as_str().unwrap().contains(words);
        assert!(has("kind", kind) && has("title", title) && has("remedy", remedy), "{name}: {}", findings[0]);
        let saved = loop_ms(name) - loop_ms(&format!("{}-fixed", name.trim_end_matches("-torch")));
        let ratio = findings[0]["at_stake_ns"].as_f64().unwrap() / 1e6 / saved;
        assert!((0.5..=2.0).contains(&ratio), "{name}: {ratio}");
        let remedies = each(findings, "remedy");
        assert_eq!(remedies.contains("DataLoader"), name == "loader-torch", "{remedies}");
        assert!(!["lengths", "distances", "residual"].contains(&name) || !remedies.contains("torch"), "{remedies}");
    }
}

#[test]
fn with_stacks_the_first_finding_has_its_kind_and_the_planted_line_first() {
    let sandbox = Sandbox::new();
    for (name, script, kind, words) in [
        ("dataset-stacks", "planted/dataset.py", "data_loading", "# planted"),
        ("item", "planted/item.py", "synchronization", "# planted"),
        ("recompile-stacks", "planted/recompile.py", "compilation", "# planted"),
        ("garbage-stacks", "planted/garbage.py", "garbage_collection", "# planted"),
        ("gil-stacks", "planted/gil.py", "gil_contention", "# planted"),
        ("bad_index-stacks", "bad_index.py", "gpu_fault", "# planted"),
        ("history-stacks", "planted/history.py", "slow_steps", "numpy.sort(scores)"),
        ("residual", "planted/residual.py", "synchronization", "float(residual)"),
        ("late_rank", "planted/late_rank.py", "late_rank", "time.sleep("),
    ] {
        let findings = &sandbox.explain(planted(name), "")["findings"];
        let (first, text) =
            (&findings[0]["sources"][0], std::fs::read_to_string(checkout().join("tests/workloads").join(script)));
        let line = text.unwrap().lines().position(|line| line.contains(words)).unwrap() + 1;
        let is_there = script.ends_with(first["file"].as_str().unwrap()) && first["line"] == line;
        assert!(findings[0]["kind"] == kind && is_there, "{name}: {}", findings[0]);
        assert!(findings.as_array().unwrap().iter().all(|own| own["sources"][0].is_object()), "{name}: {findings}");
    }
}

fn gate(sandbox: &Sandbox, base: &str, new: &str, flags: &str) -> crate::sandbox::Ran {
    sandbox.gpu_prof(&format!("diff --fail-over 5% {flags}")).args([base, new].map(planted)).go()
}

#[test]
fn the_gate_passes_ten_real_pairs_and_fails_a_host_that_is_15_percent_slower() {
    let (sandbox, runs) = (Sandbox::new(), [1, 2, 3, 4, 5].map(|number| format!("train-{number}")));
    for base in &runs {
        runs.iter().filter(|&new| new != base).for_each(|new| _ = gate(&sandbox, base, new, "").exits(0));
        gate(&sandbox, base, "train-slower", "").exits(1).says("the typical training step takes");
    }
}

#[test]
fn filtering_both_sides_alike_fails_nothing() {
    let sandbox = Sandbox::new();
    let filters = ["--steps 0", "--steps 20-24", "--range backward", "--range step/7", "--kernels reduce", "--to 1s"];
    // These two are furthest apart, by 15%.
    filters.iter().for_each(|filter| _ = gate(&sandbox, "train-2", "train-5", filter).exits(0));
}

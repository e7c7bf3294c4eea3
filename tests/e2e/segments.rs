//! A part that is written in many segments reads as one, and each of its segments can be read alone.

use std::path::PathBuf;

use crate::fakes::Fakes;
use crate::sandbox::{Go, RECORDING, Ran, Sandbox};

/// Runs the puppet with segments that are full at once.
fn record(fakes: &Fakes, sandbox: &Sandbox, flags: &str, words: &str) -> Ran {
    let shrink = r#"GPU_PROF_AGENT_SETTINGS=$(printf %s "$GPU_PROF_AGENT_SETTINGS" | sed 's/"segment_bytes":[0-9]*/"segment_bytes":1/') exec "$@""#;
    let mut run = sandbox.run(&format!("--flush-interval 5ms {flags} -- sh -c"));
    run.args([shrink, "sh"]).arg(fakes.path("puppet")).args(words.split_whitespace()).envs(fakes.machine()).go()
}

/// In their order.
fn segments(sandbox: &Sandbox) -> Vec<PathBuf> {
    let mut names = sandbox.files_in(RECORDING);
    names.retain(|name| name.contains("-process-") && name.ends_with(".part"));
    names.sort_by_key(|name| name.split('.').nth(1).unwrap().parse::<u32>().ok());
    assert!(names.len() >= 4, "{names:?}");
    names.iter().map(|name| sandbox.path(RECORDING).join(name)).collect()
}

fn steps() -> String {
    format!("init push outer {}", "push step launch 3 pop sleep 12 ".repeat(60))
}

#[test]
fn the_segments_read_as_one_part() {
    let (fakes, sandbox, whole) = (or_skip!(Fakes::get()), Sandbox::new(), Sandbox::new());
    let words = format!("{} pop", steps());
    record(fakes, &sandbox, "", &words).exits(0);
    fakes.puppet(&whole, "", &words).go().exits(0);
    let info = sandbox.info();
    assert_eq!((info.processes().len(), info.health(), segments(&sandbox).is_empty()), (1, String::new(), false));
    assert_eq!(sandbox.tally("ranges"), ":outer 1, :step 60");
    assert_eq!(["kernels", "api"].map(|own| sandbox.tally(own)), ["kernels", "api"].map(|own| whole.tally(own)));
    let whole = whole.info();
    assert!(
        ["devices", "labels", "tracer", "ending"]
            .iter()
            .all(|&own| info.processes()[0][own] == whole.processes()[0][own])
    );
}

#[test]
fn a_segment_has_its_names_devices_and_open_ranges() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    record(fakes, &sandbox, "", &format!("{} pop", steps())).exits(0);
    let (segments, whole) = (segments(&sandbox), sandbox.info());
    let mut kernels = 0;
    for segment in segments.iter().map(|own| own.to_str().unwrap()) {
        let info = sandbox.info_of(segment);
        let rows = sandbox.gpu_prof("stats -r ranges,kernels,api --format csv").arg(segment).go().exits(0).stdout;
        assert!(info.health().contains("left_out") && !info.health().contains("damaged"), "{}", info.health());
        assert!(!rows.contains("(name lost)") && (info.count("kernels") == 0 || rows.contains(":outer")), "{rows}");
        assert!(info.count("kernels") == 0 || info.processes()[0]["devices"] == whole.processes()[0]["devices"]);
        kernels += info.count("kernels");
    }
    assert_eq!(kernels, 180);

    [0, 2].iter().for_each(|&at| std::fs::remove_file(&segments[at]).unwrap());
    let ran = sandbox.gpu_prof("stats -r ranges out.gpuprof").go().exits(0).says("lacks 2 segments before its last");
    assert!(ran.stdout.contains("outer") && !ran.stderr.contains("Never closed"), "{ran:?}");
}

#[test]
fn a_kill_in_a_later_segment_keeps_the_open_ranges_and_names_the_last_launches() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    record(fakes, &sandbox, "", &format!("{} push last launch 2 signal 9", steps())).exits(137);
    let info = sandbox.info();
    assert_eq!(sandbox.tally("ranges"), ":last 1, :outer 1, :step 60");
    let untimed = info.processes()[0]["untimed"].as_array().unwrap();
    assert_eq!(info.count("kernels") as usize + untimed.len(), 182);
    let kernel = sandbox.tally("kernels");
    assert!(untimed.iter().all(|work| kernel.starts_with(work["name"].as_str().unwrap())), "{untimed:?}");

    // As when the kill comes between making a segment and writing to it.
    let count = segments(&sandbox).len();
    std::fs::write(segments(&sandbox)[0].with_extension(format!("{count}.part")), "").unwrap();
    assert_eq!((sandbox.info().health(), sandbox.info().count("ranges")), (info.health(), 62));
}

#[test]
fn a_write_that_a_kill_has_torn_is_no_damage_and_any_other_cut_is() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.puppet(&sandbox, "", "init launch 3 sleep 500 signal 9").go().exits(137);
    let part = sandbox.files_in(RECORDING).into_iter().find(|own| own.contains("-process-") && own.ends_with(".part"));
    let part = std::fs::OpenOptions::new().write(true).open(sandbox.path(RECORDING).join(part.unwrap())).unwrap();
    for (length, health) in [(16 * 4096, "incomplete"), (16 * 4096 + 1, "damaged, incomplete")] {
        part.set_len(length).unwrap();
        assert_eq!(sandbox.info().health(), health);
    }
}

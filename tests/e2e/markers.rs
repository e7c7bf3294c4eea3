//! NVTX, through NVIDIA's own headers.

use crate::fakes::Fakes;
use crate::sandbox::{Go, Sandbox};

#[test]
fn b15_every_form_of_range_appears_with_its_name() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    // Levels count by domain, under the static range, and the helper's extra pop finds nothing.
    sandbox
        .run("--sink text")
        .arg(fakes.path("markers"))
        .go()
        .exits(0)
        .prints("1 0 1 0 -1\n")
        .says("range \"never popped\"");
    assert_eq!(
        sandbox.tally("ranges"),
        ":C++ default domain 1, :crossed 1, :moves between threads 1, :never popped 1, :not UTF-8 \u{fffd} 1, :static 1, \
         :wide 測試 😀 1, library:registered 1, library:registered wïde 1, wide domain:crossing 1"
    );
    let info = sandbox.info();
    assert_eq!((info.health().as_str(), info.count("marks")), ("gpu_unavailable, open_ranges 1, unmatched_ends 1", 3));

    let (process, text) = (&info.processes()[0], sandbox.read("out.txt"));
    let (main, helper) = (&process["pid"], &process["labels"][0]["thread"]);
    for line in [
        format!("moves between threads\tthread={main} end_thread={helper} style=StartEnd"),
        format!("never popped\tthread={helper} end_thread=none"),
        format!("names thread {helper}: helper"),
        "mark\tlibrary:wide mark".to_owned(),
        "names device 1: second GPU".to_owned(),
        "names device 2: third GPU".to_owned(),
    ] {
        assert!(text.contains(&line), "{line} is not in:\n{text}");
    }
}

#[test]
fn a_flood_of_ranges_waits_for_the_writer_and_loses_none() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    fakes.puppet(&sandbox, "--trace markers", "ranges 1000000").go().exits(0);
    assert_eq!([sandbox.tally("ranges"), sandbox.info().health()], [":one of many 1000000", ""]);
    assert_eq!(sandbox.files_in("out.gpuprof").len(), 2, "the journal is gone once the part is whole");
}

#[test]
fn the_agent_does_nothing_without_its_settings() {
    let (fakes, sandbox) = (or_skip!(Fakes::get()), Sandbox::new());
    let mut run = sandbox.run("-- env -u GPU_PROF_AGENT_SETTINGS");
    run.arg(fakes.path("markers")).go().exits(0).prints("-2 -2 -2 -2 -2\n");
    assert!(sandbox.info().processes().is_empty());
}

//! `run --stalls` on the fake CUPTI. It gives the samples that an H200 took of `stalls.cu`, less the rarest,
//! with the cubin that nvcc makes of it here.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::fakes::{Fakes, skipped};
use crate::sandbox::{Go, RECORDING, Sandbox, checkout};

const PLANTED: &str =
    "kernel _Z9scatteredPKfPf 1 kernel _Z9conflictsPf 1 kernel _Z8lopsidedPf 1 kernel _Z9contendedPjPf 1";

pub struct Sampled {
    fakes: &'static Fakes,
    /// Has the cubins, and copies of their sources.
    folder: PathBuf,
}

impl Sampled {
    pub fn get() -> Option<&'static Sampled> {
        static SAMPLED: OnceLock<Sampled> = OnceLock::new();
        // The samples are of the code of its release.
        let pattern = checkout().join("target/lint-tools/lib/python3*/site-packages/nvidia/cu13/bin/nvcc");
        let nvcc = glob::glob(pattern.to_str()?).ok()?.flatten().next();
        let (nvcc, fakes) = (nvcc.or_else(|| skipped("it needs the nvcc that `.ci/run` installs"))?, Fakes::get()?);
        Some(SAMPLED.get_or_init(|| Sampled::build(&nvcc, fakes)))
    }

    fn build(nvcc: &Path, fakes: &'static Fakes) -> Sampled {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stalls");
        fs::create_dir_all(&folder).unwrap();
        let source = fs::read_to_string(checkout().join("tests/workloads/stalls.cu")).unwrap();
        let kernels = &source[..source.find("template <").unwrap()].replace("#include", "//");
        // The second differs only in its name and its lines, so its cubin has the same size.
        fs::write(folder.join("stalls.cu"), kernels).unwrap();
        fs::write(folder.join("second.cu"), format!("\n{kernels}")).unwrap();
        fs::write(folder.join("edited.cu"), kernels).unwrap();
        for (cubin, flags) in [
            ("lines", "-arch=sm_90 -lineinfo stalls.cu"),
            ("bare", "-arch=sm_90 stalls.cu"),
            ("second", "-arch=sm_90 -lineinfo second.cu"),
            ("edited", "-arch=sm_90 -lineinfo edited.cu"),
        ] {
            Command::new(nvcc).current_dir(&folder).args(["-cubin", "-o", cubin]).args(flags.split(' ')).go().exits(0);
        }
        fs::write(folder.join("edited.cu"), format!("// One more line.\n{kernels}")).unwrap();
        Sampled { fakes, folder }
    }

    /// What makes a process see the fake GPU, with those cubins.
    pub fn machine(&self, cubins: &str) -> Vec<(&str, PathBuf)> {
        let cubins = std::env::join_paths(cubins.split(' ').map(|name| self.folder.join(name))).unwrap();
        let samples = checkout().join("tests/stalls/samples-h200.txt");
        self.fakes
            .machine()
            .into_iter()
            .chain([("FAKE_CUPTI_CUBINS", cubins.into()), ("FAKE_CUPTI_PC_SAMPLES", samples)])
            .collect()
    }

    /// A script that launches the four kernels.
    pub fn program(&self) -> String {
        format!("exec {:?} init {PLANTED}", self.fakes.path("puppet"))
    }

    fn run(&self, sandbox: &Sandbox, cubins: &str, flags: &str, words: &str) -> Command {
        let mut run = self.fakes.puppet(sandbox, &format!("-f --stalls {flags}"), &format!("init {words}"));
        run.envs(self.machine(cubins));
        run
    }

    pub fn planted(&self, cubins: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        self.run(&sandbox, cubins, "", PLANTED).go().exits(0);
        sandbox
    }
}

fn printed(sandbox: &Sandbox, command: &str) -> String {
    sandbox.gpu_prof(command).arg(RECORDING).env("COLUMNS", "120").go().exits(0).stdout
}

fn json(sandbox: &Sandbox, command: &str) -> Value {
    serde_json::from_str(&printed(sandbox, &format!("{command} --format json"))).unwrap()
}

fn rows(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    json(sandbox, &format!("stats -r stalls:base {flags}")).as_array().unwrap().clone()
}

fn kernels(sandbox: &Sandbox, flags: &str) -> String {
    let mut names = Vec::from_iter(rows(sandbox, flags).iter().map(|row| row["Kernel"].as_str().unwrap().to_owned()));
    names.sort();
    names.dedup();
    names.join(" ")
}

/// Each as "KERNEL CAUSE LINE", in the order of the kernels' names.
fn causes(explained: &Value) -> Vec<String> {
    let stalls = explained["findings"].as_array().unwrap().iter().filter(|own| own["kind"] == "stall");
    let told = |own: &Value| {
        let (kernel, cause) =
            (own["subject"].as_str().unwrap().split('(').next().unwrap(), own["stall"]["cause"].as_str());
        format!("{kernel} {} {}", cause.unwrap(), own["sources"][0]["line"])
    };
    crate::readers::sorted(stalls.map(told).collect())
}

#[test]
fn each_planted_cause_is_named_at_its_line() {
    let sandbox = or_skip!(Sampled::get()).planted("lines");
    let explained = json(&sandbox, "explain");
    let wanted =
        ["conflicts bank_conflicts 25", "contended atomics 44", "lopsided barrier 36", "scattered scattered_reads 14"];
    assert_eq!(causes(&explained), wanted);
    let told = printed(&sandbox, "explain");
    assert!(told.contains("__syncthreads();  // HOT") && told.contains("Remedy: Pad each row"), "{told}");
    assert_eq!(sandbox.info().health(), "");
}

#[test]
fn every_sample_is_in_one_row_and_inlined_code_is_at_its_caller_too() {
    let rows = rows(&or_skip!(Sampled::get()).planted("lines"), "");
    let sum = |column: &str, holds: &dyn Fn(&Value) -> bool| -> u64 {
        rows.iter().filter(|row| holds(row)).map(|row| row[column].as_u64().unwrap()).sum()
    };
    let given = fs::read_to_string(checkout().join("tests/stalls/samples-h200.txt")).unwrap();
    assert_eq!(
        sum("Samples", &|_| true),
        given.lines().map(|own| own.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>()
    );
    let in_header = sum("Samples", &|row| row["File"].as_str().unwrap().ends_with("/device_atomic_functions.hpp"));
    assert!(in_header > 300_000);
    assert_eq!([sum("Inlined Samples", &|row| row["Line"] == 44), sum("Inlined Samples", &|_| true)], [in_header; 2]);
    let barrier = rows.iter().find(|row| row["Kernel"] == "lopsided").unwrap();
    assert_eq!(
        (&barrier["Line"], &barrier["Reason"], &barrier["Instruction"]),
        (&32.into(), &"barrier".into(), &"barrier at line 36".into())
    );
}

#[test]
fn the_listing_has_the_source_only_while_that_is_what_was_compiled() {
    let sampled = or_skip!(Sampled::get());
    let listing = printed(&sampled.planted("lines"), "annotate --kernels lopsided");
    let line = |text: &str| listing.lines().find(|own| own.contains(text)).unwrap_or_else(|| panic!("{listing}"));
    assert_eq!(Vec::from_iter(line("round < 16").split_whitespace().skip(1).take(2)), ["barrier", "32"]);
    assert!(
        line("^").ends_with("barrier at line 36")
            && line("barrier:").contains("other warps")
            && line("__syncthreads").contains(" 36 ")
    );
    let listing = printed(&sampled.planted("edited"), "annotate --kernels lopsided");
    assert!(
        listing.contains("barrier at line 36") && listing.contains("has changed") && !listing.contains("round"),
        "{listing}"
    );
}

#[test]
fn a_kernel_with_no_line_table_has_its_addresses_its_cause_and_the_flag() {
    let sandbox = or_skip!(Sampled::get()).planted("bare");
    let first = rows(&sandbox, "--kernels lopsided").remove(0);
    assert_eq!(
        (&first["Address"], &first["Line"], &first["Instruction"]),
        (&"0x1110".into(), &"".into(), &"barrier".into())
    );
    assert_eq!(causes(&json(&sandbox, "explain"))[1], "contended atomics null");
    assert!(printed(&sandbox, "annotate").contains("-lineinfo"));
    sandbox.gpu_prof("stats -r stalls").arg(RECORDING).go().exits(0).says("-lineinfo");
}

#[test]
fn two_modules_that_cupti_cannot_tell_apart_keep_their_own_lines() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    assert_eq!(
        fs::read(sampled.folder.join("lines")).unwrap().len(),
        fs::read(sampled.folder.join("second")).unwrap().len()
    );
    for (cubins, line) in [("lines second", 32), ("second lines", 33)] {
        assert_eq!(rows(&sampled.planted(cubins), "--kernels lopsided")[0]["Line"], line);
    }
    sampled.run(&sandbox, "lines", "", PLANTED).env("FAKE_CUPTI_KEEPS_ITS_CRC", "1").go().exits(0);
    assert_eq!(rows(&sandbox, "--kernels lopsided")[0]["Line"], 32);
}

#[test]
fn a_damaged_cubin_costs_only_its_lines() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    let sound = fs::read(sampled.folder.join("lines")).unwrap();
    let in_line_table = sound.windows(10).position(|own| own == b"stalls.cu\0").unwrap();
    let scrambled = |from: usize| {
        Vec::from_iter(
            sound
                .iter()
                .enumerate()
                .map(|(at, byte)| if at >= from && at % 7 == 0 { !byte } else { *byte })
                .take(from + 900)
                .chain(sound[from + 900..].iter().copied()),
        )
    };
    for bytes in [sound[..1000].to_vec(), scrambled(in_line_table), scrambled(sound.len() - 2000)] {
        let cubin = sandbox.write("cubin", bytes);
        let ran = sampled.run(&sandbox, "lines", "", PLANTED).env("FAKE_CUPTI_CUBINS", cubin).go().exits(0);
        assert!(!ran.stderr.contains("panic"), "{}", ran.stderr);
        assert_eq!(kernels(&sandbox, ""), "conflicts contended lopsided scattered");
    }
}

#[test]
fn it_follows_windows_and_the_choice_of_kernels() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    let words = "kernel _Z9conflictsPf 1 sleep 500 kernel _Z9scatteredPKfPf 1 start kernel _Z9conflictsPf 1 stop \
        kernel _Z8lopsidedPf 1 sleep 700 kernel _Z9conflictsPf 1";
    sampled.run(&sandbox, "lines", "--start profiler-api --flush-interval 20ms", words).go().exits(0);
    let of_one_launch = rows(&sampled.planted("lines"), "--kernels conflicts");
    assert_eq!(rows(&sandbox, ""), of_one_launch);
    assert_eq!([sandbox.tally("kernels"), sandbox.info().health()], ["conflicts(float*) 1", ""]);
    let windows = "start kernel inside 1 stop kernel outside 1 ".repeat(600);
    sampled
        .run(&sandbox, "lines", "--start profiler-api --flush-interval 60s", &format!("start {PLANTED} stop {windows}"))
        .go()
        .exits(0);
    assert!(sandbox.tally("kernels").contains("inside 600") && sandbox.info().count("kernels") == 604);

    sampled.run(&sandbox, "lines", "--kernels lops|scat", PLANTED).go().exits(0);
    assert_eq!([kernels(&sandbox, ""), kernels(&sandbox, "--kernels scat")], ["lopsided scattered", "scattered"]);
    sampled.run(&sandbox, "lines", "--kernels absent", PLANTED).go().exits(1).says("has a match for --kernels");
    sampled.run(&sandbox, "lines", "", &format!("{PLANTED} push last kernel _Z8lopsidedPf 1 pop")).go().exits(0);
    assert_eq!(kernels(&sandbox, "--range last"), "lopsided");
}

#[test]
fn samples_survive_a_kill() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    sampled.run(&sandbox, "lines", "--flush-interval 20ms", &format!("{PLANTED} sleep 700 signal 9")).go().exits(137);
    assert_eq!(causes(&json(&sandbox, "explain")).len(), 4);
}

#[test]
fn an_overflow_is_counted_and_sampling_goes_on_while_other_threads_launch() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    let overflow = "kernel overflows 1 crowd crowd sleep 400";
    let words = format!("{overflow} kernel _Z9conflictsPf 1 sleep 300 {overflow} kernel _Z8lopsidedPf 1");
    let mut run = sampled.run(&sandbox, "lines", "--flush-interval 5ms", &words);
    run.go().exits(0).says("Overflow 2 of the PC samples").says("2097152 cycles");
    assert_eq!(
        [kernels(&sandbox, ""), sandbox.info().health()],
        ["conflicts lopsided", "dropped_records, dropped_records"]
    );
}

#[test]
fn what_cannot_be_sampled_is_refused_before_the_program_starts() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    let run = |flags| sampled.run(&sandbox, "lines", flags, "say ran");
    for (code, remedy) in [("35", "NVreg_RestrictProfilingToAdminUsers=0"), ("27", "vGPU, MIG")] {
        run("").env("FAKE_CUPTI_COUNTER_ERROR", code).go().exits(1).says(remedy).prints("");
    }
    for (flags, status, words) in [
        ("--counters ipc", 2, "--stalls and --counters each need"),
        ("--sample overview", 2, "--stalls and --sample each need"),
        ("--launches 2", 2, "needs --counters"),
        ("--trace markers", 2, "Add gpu to --trace"),
        ("--stall-period 1000", 2, "a power of two"),
        ("--backend rocm", 1, "rocm has no PC sampling"),
    ] {
        run(flags).go().exits(status).says(words).prints("");
    }
    run("")
        .env("GPU_PROF_CUPTI_LIBRARY", sampled.fakes.path("old/libcupti.so.12"))
        .go()
        .exits(1)
        .says("has no PC sampling");
    sandbox.run("--stalls -- echo ran").go().exits(1).says("needs an NVIDIA GPU").prints("");
    assert!(!sandbox.path(RECORDING).exists());
}

#[test]
fn a_gpu_that_samples_for_another_process_fails_the_run_and_keeps_its_trace() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    sampled
        .run(&sandbox, "lines", "", PLANTED)
        .env("FAKE_CUPTI_IS_TAKEN", "1")
        .go()
        .exits(1)
        .says("one process at a time");
    assert_eq!(sandbox.info().count("kernels"), 4);
    sandbox.gpu_prof("annotate").arg(RECORDING).go().exits(1).says("run --stalls");
}

#[test]
fn counters_of_another_recording_confirm_a_cause_or_rule_it_out() {
    let sampled = or_skip!(Sampled::get());
    let sandbox = sampled.planted("lines");
    // Every counter of the fake comes to the kernel's threads.
    let explained = |counters: &[&str], kernel: &str, value: &str| {
        let mut counted = sandbox.gpu_prof("run -f -o counted.gpuprof");
        counted.args(counters.iter().map(|name| format!("--counters={name}=fake__threads.sum"))).arg("--");
        counted.arg(sampled.fakes.path("puppet")).args(["init", "kernel", kernel, value]);
        counted.envs(sampled.fakes.machine()).go().exits(0);
        json(&sandbox, "explain counted.gpuprof")
    };
    for (percent, cause) in [("12", "scattered_reads"), ("100", "global_reads")] {
        let explained = explained(&["gld_efficiency"], "_Z9scatteredPKfPf", percent);
        assert_eq!(causes(&explained)[3], format!("scattered {cause} 14"));
        assert!(explained.to_string().contains(&format!("its loads use {percent}% of the bytes")));
    }
    for (conflicts, cause) in [("9000", "bank_conflicts"), ("1", "shared_memory")] {
        let explained = explained(&["shared_ld_bank_conflict", "shared_st_bank_conflict"], "_Z9conflictsPf", conflicts);
        assert_eq!(causes(&explained)[0], format!("conflicts {cause} 25"));
    }
}

#[test]
fn a_finding_on_one_large_kernel_suggests_sampling_it() {
    let recorded = checkout().join("tests/planted/distances.gpuprof");
    let told = Sandbox::new().gpu_prof("explain --format json").arg(recorded).go().exits(0).stdout;
    assert!(told.contains("dominant_kernel") && told.contains("`gpu-prof run --stalls --kernels "), "{told}");
}

#[test]
fn diff_tells_which_reason_a_kernel_has_lost() {
    let (sampled, sandbox) = (or_skip!(Sampled::get()), Sandbox::new());
    sampled.run(&sandbox, "lines", "", PLANTED).go().exits(0);
    fs::rename(sandbox.path(RECORDING), sandbox.path("base.gpuprof")).unwrap();
    let given = fs::read_to_string(checkout().join("tests/stalls/samples-h200.txt")).unwrap();
    let fixed = sandbox.write("fixed.txt", given.replace("lopsidedPf 4368 barrier", "lopsidedPf 4368 selected"));
    sampled.run(&sandbox, "lines", "", PLANTED).env("FAKE_CUPTI_PC_SAMPLES", fixed).go().exits(0);
    let diff = json(&sandbox, "diff base.gpuprof");
    let changed =
        diff["rows"].as_array().unwrap().iter().filter(|row| row["kind"] == "stall" && row["verdict"] != "same");
    let changed = changed.map(|row| format!("{} {} {}", row["name"], row["counter"], row["verdict"]).replace('"', ""));
    assert_eq!(
        crate::readers::sorted(changed.collect()),
        ["lopsided(float*) barrier lower", "lopsided(float*) selected higher"]
    );
    assert!(printed(&sandbox, "diff base.gpuprof").contains("Stall reason"));
}

/// Of `command` on those recordings of an H200.
fn of_recorded(command: &str, names: &[&str]) -> Value {
    let paths = names.iter().map(|name| checkout().join(format!("tests/stalls/{name}.gpuprof")));
    serde_json::from_str(&Sandbox::new().gpu_prof(&format!("{command} --format json")).args(paths).go().exits(0).stdout)
        .unwrap()
}

#[test]
fn recordings_of_a_gpu_have_their_causes_and_coalesced_reads_are_not_called_scattered() {
    let in_graphs =
        ["conflicts bank_conflicts 25", "contended atomics 44", "lopsided barrier 36", "scattered scattered_reads 14"];
    assert_eq!(causes(&of_recorded("explain", &["graphs"])), in_graphs);
    let mut cases = [
        "calling global_reads 31",
        "doubles double_precision 49",
        "inlined scattered_reads 21",
        "spills spills 43",
        "streaming global_reads 54",
        "unrolled global_reads 58",
    ];
    assert_eq!(causes(&of_recorded("explain", &["cases"])), cases);
    // It has one load in flight, so only counters tell.
    cases[0] = "calling scattered_reads 31";
    let together = of_recorded("explain", &["cases", "cases-counted"]);
    assert_eq!(causes(&together), cases);
    assert_eq!(together["findings"][0]["kind"], "stall", "the second run is no finding");
}

#[test]
fn a_recording_of_triton_has_python_lines_and_the_caller_of_a_reduction() {
    assert!(causes(&of_recorded("explain", &["compiled"])).contains(&"gather scattered_reads 19".to_owned()));
    let listing = of_recorded("annotate --kernels row_sums", &["compiled"]);
    let files = listing["kernels"][0]["files"].as_array().unwrap();
    let sum = files[0]["lines"].as_array().unwrap().iter().find(|line| line["number"] == 26).unwrap();
    assert!(
        files.len() == 1 && files[0]["path"] == "stall_kernels.py" && sum["share"].as_f64() > Some(0.9),
        "{listing}"
    );
}

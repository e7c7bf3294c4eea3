//! Input past the limits is refused in words, with little memory.

use gpu_prof_recording::{Header, NameTable, PartWriter};

use crate::made_up::Rank;
use crate::sandbox::{GPU_PROF, Go, Ran, Sandbox};
use crate::traces::{gzipped, kineto};

/// With 256 MiB to write in.
fn capped(sandbox: &Sandbox, arguments: &str) -> Ran {
    sandbox.command("sh").args(["-c", &format!("ulimit -d 262144 && exec \"$0\" {arguments}"), GPU_PROF]).go()
}

/// Each of 1 MiB, packed a thousand times smaller.
fn gzipped_blank_lines(count: usize) -> Vec<u8> {
    let mut best = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::Write::write_all(&mut best, format!("{}\n", " ".repeat(1 << 20)).as_bytes()).unwrap();
    best.finish().unwrap().repeat(count)
}

#[test]
fn a_name_or_a_list_of_devices_past_its_limit_is_refused_and_one_at_it_is_whole() {
    let sandbox = Sandbox::new();
    let named = |length| sandbox.write("t.json", kineto(0).replace("naïve", &"n".repeat(length)));
    named(1 << 20);
    assert!(capped(&sandbox, "stats t.json -r kernels --format csv").exits(0).stdout.contains(&"n".repeat(1 << 20)));
    named((1 << 20) + 1);
    capped(&sandbox, "stats t.json").exits(1).says("is longer than the limit of 1 MiB");
    sandbox.write("t.json", kineto(0).replace("[{\"id\"", &format!("[{}{{\"id\"", "{},".repeat(3_000_000))));
    capped(&sandbox, "stats t.json").exits(1).says("the limit of 4,096 devices");
}

#[test]
fn json_may_nest_without_end_and_gzip_may_not_unpack_without_end() {
    let sandbox = Sandbox::new();
    sandbox
        .write("deep.json", kineto(0).replace("[[2, 2], []]", &["[", "]"].map(|sign| sign.repeat(1_000_000)).concat()));
    capped(&sandbox, "stats deep.json").exits(0);
    sandbox.write("t.json.gz", [gzipped(b"{\"traceName\": \""), gzipped_blank_lines(4096)].concat());
    capped(&sandbox, "stats t.json.gz").exits(1).says("unpacks to more than the limit");
}

#[test]
fn a_file_of_rocprof_past_a_limit_adds_nothing_and_costs_the_others_nothing() {
    let table = |pid: u32, name: &str| {
        format!("Dispatch_ID,GPU_ID,Queue_ID,PID,Kernel_Name,Start_Timestamp,End_Timestamp\n1,0,1,{pid},{name},10,30\n")
    };
    let long_name = table(2, "refused") + &format!("2,0,1,2,{},40,50\n", "n".repeat((1 << 20) + 1));
    let endless = [gzipped(table(2, "refused").as_bytes()), gzipped_blank_lines(128)].concat();
    for (name, content) in [("a.csv", long_name.into_bytes()), ("a.csv.gz", endless)] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("in/{name}"), content);
        sandbox.write("in/b.csv", table(1, "sound"));
        let ran = capped(&sandbox, "stats in -r kernels").exits(0).says(&format!("Left out: in/{name} is refused"));
        assert!(ran.stdout.contains("sound") && !ran.stdout.contains("refused"), "{}", ran.stdout);
    }
}

#[test]
fn a_part_whose_names_unpack_to_gigabytes_is_refused() {
    let sandbox = Sandbox::new();
    let (mut part, mut names) =
        (PartWriter::create(&sandbox.path(""), Header::default()).unwrap(), NameTable::default());
    let before = part.path().metadata().unwrap().len() as usize;
    names.intern(&vec![b'x'; 8 << 20]);
    part.add_names(names.take_new());
    part.flush().unwrap();
    let bytes = std::fs::read(part.path()).unwrap();
    sandbox.write("job/x.part", [&bytes[..before], &bytes[before..].repeat(256)].concat());
    capped(&sandbox, "info job").exits(1).says("its names and descriptions unpack to 2.15 GB");
}

#[test]
fn launches_whose_ids_lie_far_apart_go_unchecked_and_say_so() {
    let sandbox = Sandbox::new();
    let mut own = Rank::new(&sandbox, "job", "a", 0, 0);
    let call = own.kernel("work", 5, [10, 20]).events.calls[0];
    own.events.calls.extend((1..1_200_000).map(|id| gpu_prof_core::ApiCall { correlation: id << 20, ..call }));
    own.end();
    capped(&sandbox, "stats job -r kernels").exits(0).says("Launches were not checked");
}

#[test]
fn ranges_that_are_never_popped_stop_only_the_reports_that_would_take_hours() {
    let sandbox = Sandbox::new();
    let mut own = Rank::new(&sandbox, "job", "a", 0, 0);
    for step in 1..=10_001 {
        own.range("leaked", [10 * step, 200_000]).kernel("work", 10 * step + 1, [10 * step + 2, 10 * step + 3]);
    }
    own.end();
    capped(&sandbox, "stats job -r tree").exits(1).says("the range \"leaked\" lies in 10,000 others");
    capped(&sandbox, "stats job -r range_trace").exits(1).says("lies in 10,000 others");
    ["stats job", "explain job", "export job -o t.pftrace"]
        .into_iter()
        .for_each(|own| drop(capped(&sandbox, own).exits(0)));
}

#[test]
fn settings_have_an_end() {
    let sandbox = Sandbox::new();
    for flags in ["-c /dev/zero", "--backend mock --counters @/dev/zero", "--backend mock --scenario /dev/zero"] {
        capped(&sandbox, &format!("run {flags} -- true")).exits(2).says("more than the limit of 16 MiB");
    }
}

#[test]
fn a_name_that_would_take_too_long_to_demangle_or_spell_out_to_terabytes_stays_mangled() {
    let sandbox = Sandbox::new();
    // Each argument is a pair of the one before.
    let pairs = ('0'..='9').chain('A'..='Z').map(|id| format!("S_IS{id}_S{id}_E"));
    for name in [format!("_Z1f1pIiiE{}", String::from_iter(pairs)), format!("_Z1f{}", "IL1a".repeat(12))] {
        sandbox.write("t.json", kineto(0).replace("naïve", &name));
        assert!(capped(&sandbox, "stats t.json -r kernels --format csv").exits(0).stdout.contains(&name));
    }
    capped(&sandbox, "stats t.json").says("took too long to demangle");
}

#[test]
fn times_that_add_up_to_centuries_are_summarised_and_not_explained() {
    const YEAR: i64 = 365 * 86_400 * 1_000_000_000;
    let sandbox = Sandbox::new();
    for (job, kernels) in [("job", 6), ("less", 1)] {
        let mut own = Rank::new(&sandbox, job, "a", 0, 0);
        let first = *own.kernel("work", 5, [10, 20]).events.kernels.last().unwrap();
        let span = gpu_prof_core::Span::new(first.work.span.start, first.work.span.start + 60 * YEAR);
        let long = gpu_prof_core::Kernel { work: gpu_prof_core::GpuWork { span, ..first.work }, ..first };
        own.events.kernels.extend(std::iter::repeat_n(long, kernels));
        own.end();
    }
    capped(&sandbox, "stats job").exits(0);
    capped(&sandbox, "explain job").exits(1).says("add up to more than 100 years");
    capped(&sandbox, "explain less").exits(0);
}

#[test]
fn formulas_that_double_an_unavailable_counter_at_each_level_are_resolved_at_once() {
    let formulas = String::from_iter((0..30).map(|level| format!("a{level}=a{0}+a{0},", level + 1)));
    let flags = format!("--counters {formulas}a30=cf_issued,ipc");
    Sandbox::new().simulate("kernel k 1us", &flags).exits(0).says("a0 is unavailable");
}

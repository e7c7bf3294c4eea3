//! Many parts, and long ones of which only some is wanted.

use std::os::unix::fs::FileExt;

use crate::made_up::{Rank, US};
use crate::sandbox::{GPU_PROF, Go, Sandbox};

#[test]
fn more_parts_than_file_handles_are_read_and_exported() {
    let sandbox = Sandbox::new();
    for rank in 0..300 {
        let mut own = Rank::new(&sandbox, "job", &format!("node{}", rank / 8), rank, 0);
        own.collective("AllReduce", "all", 0, [1000 + i64::from(rank), 2000]);
        own.end();
    }
    let limited = |arguments: &str| {
        sandbox.command("sh").args(["-c", &format!("ulimit -n 128 && exec \"$0\" {arguments}"), GPU_PROF]).go()
    };
    assert!(limited("stats job -r collectives --format csv").exits(0).stdout.contains(",300,1,0,,299,"));
    limited("export job -o job.parquet").exits(0).says("300 kernels");
    assert_eq!(sandbox.files_in("job.parquet/kernels").len(), 300);
}

/// A hundred chunks of a millisecond. Each kernel runs 30 of them after its launch, and that of chunk 40 is missing.
fn long_rank(sandbox: &Sandbox, rank: u32) -> std::path::PathBuf {
    let mut own = Rank::new(sandbox, "job", "a", rank, 0);
    for step in 0..100 {
        own.kernel("work", (1000 * step + 10) * US, [(1000 * step + 30_100) * US, (1000 * step + 30_900) * US]);
        own.events.kernels.truncate(usize::from(step != 40));
        own.flush();
    }
    own.end()
}

#[test]
fn chunks_that_a_filter_rules_out_are_not_read() {
    let sandbox = Sandbox::new();
    let part = [0, 1].map(|rank| long_rank(&sandbox, rank))[1].clone();
    // The last byte before the closing checkpoint is in the call at 99 ms, and only a reader of that chunk finds it damaged.
    let bytes = std::fs::read(&part).unwrap();
    let at = bytes.windows(4).rposition(|own| own == b"\xc4GPC").unwrap() - 1;
    std::fs::File::options().write(true).open(part).unwrap().write_all_at(&[!bytes[at]], at as u64).unwrap();
    let is_met = |command: &str| sandbox.gpu_prof(command).go().exits(0).stderr.contains("is damaged");
    assert!(is_met("stats job") && is_met("stats job --from 98ms") && is_met("merge job --to 35ms -o merged"));
    assert!(
        !is_met("stats job --to 35ms") && !is_met("export job --rank 0 -o t.txt") && !is_met("explain job --rank 0")
    );
    assert_eq!(sandbox.columns("job -r kernels --to 35ms", &["Instances"]), ["10"]);
}

#[test]
fn a_launch_is_said_to_lack_its_kernel_only_if_no_skipped_chunk_has_it() {
    let sandbox = Sandbox::new();
    long_rank(&sandbox, 0);
    assert_eq!(sandbox.gpu_prof("stats job -r kernels --from 31ms --to 35ms").go().exits(0).stderr, "");
    sandbox
        .gpu_prof("stats job -r kernels --from 38ms --to 42ms")
        .go()
        .exits(0)
        .says("No GPU record came for 1 launch");
    assert_eq!(sandbox.columns("job -r launches --from 31ms --to 35ms", &["Count"]), ["4"]);
}

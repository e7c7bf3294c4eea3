//! Under `--keep`, saves what a killed process has left, which it cannot do itself. The job's other processes then add theirs.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use gpu_prof_recording::{Cause, Ring, Save, was_killed_with_gpu};

const INTERVAL: Duration = Duration::from_secs(1);
/// When one rank dies, its launcher kills the others. They belong in the same save.
const SAME_DEATH: Duration = Duration::from_secs(30);

pub struct DeathWatch {
    end: Sender<()>,
    thread: JoinHandle<()>,
}

impl DeathWatch {
    pub fn begin(ring: Ring) -> io::Result<DeathWatch> {
        let (end, ended) = mpsc::channel();
        let thread = std::thread::Builder::new().spawn(move || {
            let (mut seen, mut goes_on) = (BTreeSet::<PathBuf>::new(), true);
            while goes_on {
                goes_on = ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout);
                let Ok(abandoned) = ring.abandoned().map(BTreeSet::from_iter) else { continue };
                // The recording itself still has it, if this fails.
                abandoned.difference(&seen).filter(|own| was_killed_with_gpu(own)).for_each(|own| _ = save(&ring, own));
                seen = abandoned;
            }
        })?;
        Ok(DeathWatch { end, thread })
    }

    /// It looks once more.
    pub fn finish(self) {
        drop(self.end);
        let _ = self.thread.join();
    }
}

fn save(ring: &Ring, segment: &Path) -> io::Result<()> {
    let saves = ring.saves();
    let age = |own: &Save| own.path.metadata().ok()?.modified().ok().map(|time| time.elapsed().unwrap_or_default());
    // One that it had been asked for, and died before it could fill, has the better name.
    let lacks_it = |own: &Save| !own.path.join(segment.file_name().unwrap_or_default()).exists();
    let is_empty = |own: &Save| own.path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let fits =
        |own: &&Save| (own.cause == Cause::Death || is_empty(own)) && age(own).is_some_and(|age| age < SAME_DEATH);
    match saves.last().filter(fits) {
        Some(save) if lacks_it(save) => ring.add_to_save(save, segment, true),
        Some(_) => Ok(()),
        None => ring.add_to_save(&ring.begin_save(Cause::Death, &saves)?, segment, true),
    }
}

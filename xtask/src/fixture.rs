//! Makes a recording fit to be committed: one file, with nothing in it that tells of the machine.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use anyhow::Result;
use gpu_prof_core::{Kinds, Problem, Run, TraceSource, Visit, Wanted, replay};
use gpu_prof_recording::{PackWriter, Recording};

struct Anonymous {
    recording: Recording,
    run: Run,
}

impl TraceSource for Anonymous {
    fn run(&self) -> &Run {
        &self.run
    }

    fn bytes(&self) -> u64 {
        self.recording.bytes()
    }

    fn count(&self, kinds: Kinds) -> u64 {
        self.recording.count(kinds)
    }

    fn read_where(&self, kinds: Kinds, wanted: Wanted<'_>, visit: Visit<'_>) -> io::Result<Vec<Problem>> {
        self.recording.read_where(kinds, wanted, visit)
    }
}

pub fn write(from: &Path, to: &Path) -> Result<()> {
    let recording = Recording::open(&[from])?;
    let (mut run, without_folder) =
        (recording.run().clone(), |path: &mut String| *path = path.rsplit('/').next().unwrap_or_default().to_owned());
    for program in &mut run.programs {
        (program.host, program.job) = ("host".to_owned(), "job".to_owned());
        program.command.iter_mut().for_each(without_folder);
    }
    for process in &mut run.processes {
        (process.host, process.environment) = ("host".to_owned(), Default::default());
        process
            .command
            .iter_mut()
            .chain(process.tracer.as_mut().map(|tracer| &mut tracer.path))
            .for_each(without_folder);
        process.devices.iter_mut().for_each(|device| device.uuid = format!("GPU-{}", device.id));
    }
    replay(&Anonymous { recording, run }, &mut PackWriter::new(BufWriter::new(File::create(to)?)))?;
    Ok(())
}

//! Makes a recording fit to be committed: one file, with nothing in it that tells of the machine.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::Result;
use gpu_prof_core::{Chunk, ChunkReader, Frame, Problem, Run, Stack, TraceSource, is_installed};
use gpu_prof_recording::{PackWriter, Recording};
use gpu_prof_trace::replay;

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

    fn chunks(&self) -> &[Chunk] {
        self.recording.chunks()
    }

    fn reader(&self) -> ChunkReader<'_> {
        self.recording.reader()
    }

    fn damage(&self) -> Vec<Problem> {
        self.recording.damage()
    }
}

/// Each file keeps what tells whose it is.
fn without_folders(stack: Stack<'_>) -> String {
    let mut text = String::new();
    for frame in stack.frames() {
        let name = frame.file.rsplit('/').next().unwrap_or_default();
        let file = match frame.path_in_packages() {
            Some(path) => format!("site-packages/{path}"),
            None if is_installed(frame.file) => format!("lib/python3/{name}"),
            None => name.to_owned(),
        };
        Frame { file: &file, ..frame }.append_to(&mut text);
    }
    text
}

pub fn write(from: &Path, to: &Path) -> Result<()> {
    let mut recording = gpu_prof_symbols::open(&[from])?;
    let stacks = recording.run().names.iter().filter(|own| Stack::is_one(own.1));
    recording.replace_names(&stacks.map(|(id, text)| (id, without_folders(Stack(text)))).collect());
    let (mut run, without_folder) =
        (recording.run().clone(), |path: &mut String| *path = path.rsplit('/').next().unwrap_or_default().to_owned());
    for program in &mut run.programs {
        (program.host, program.job) = ("host".to_owned(), "job".to_owned());
        program.command.iter_mut().for_each(without_folder);
    }
    for process in &mut run.processes {
        (process.host, process.environment) = ("host".to_owned(), Default::default());
        // So that a test which has those files in its folder gets their lines quoted.
        for (mut path, hash) in std::mem::take(&mut process.source_files) {
            without_folder(&mut path);
            process.source_files.insert(path, hash);
        }
        if let Some(state) = &mut process.comm_state {
            let operations =
                state.communicators.iter_mut().flat_map(|own| &mut own.operations).map(|own| &mut own.stack);
            let stacks = operations.chain(state.threads.iter_mut().map(|own| &mut own.stack));
            stacks.for_each(|stack| *stack = without_folders(Stack(stack)));
        }
        process
            .command
            .iter_mut()
            .chain(process.tracer.as_mut().map(|tracer| &mut tracer.path))
            .for_each(without_folder);
        process.devices.iter_mut().for_each(|device| device.uuid = format!("GPU-{}", device.id));
    }
    replay(Anonymous { recording, run }, &mut PackWriter::new(BufWriter::new(File::create(to)?)))?;
    Ok(())
}

//! The text of a user's line. A recording has none, so it is read from the file, if that is still the one that ran.

use gpu_prof_core::Run;
use gpu_prof_strings::secrets;
use gpu_prof_strings::text::stable_hash;
use gpu_prof_system::read_source;
use rustc_hash::FxHashMap;

/// A generated file can have a line of megabytes.
const MOST_CHARACTERS: usize = 1000;

pub struct SourceText<'a> {
    run: &'a Run,
    /// The lines of each file. One that may not be quoted has none.
    files: FxHashMap<String, Vec<String>>,
}

impl<'a> SourceText<'a> {
    pub fn of(run: &'a Run) -> Self {
        SourceText { run, files: FxHashMap::default() }
    }

    /// Without its indentation, and without any secret that is written in it.
    pub fn line(&mut self, file: &str, line: u32) -> Option<String> {
        self.indented_line(file, line).map(|own| own.trim_start().to_owned()).filter(|own| !own.is_empty())
    }

    /// The same with its indentation, in spaces. It may be empty.
    pub fn indented_line(&mut self, file: &str, line: u32) -> Option<String> {
        let lines = self.files.entry(file.to_owned()).or_insert_with(|| lines_of(self.run, file).unwrap_or_default());
        let text = lines.get(line.checked_sub(1)? as usize)?.trim_start_matches('\u{feff}').trim_end();
        let (indent, text) = text.split_at(text.len() - text.trim_start().len());
        let text = first(&secrets::hide_in_source(&first(text, 4 * MOST_CHARACTERS)), MOST_CHARACTERS);
        Some(first(&indent.replace('\t', "    "), MOST_CHARACTERS) + &text)
    }
}

fn first(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

fn lines_of(run: &Run, file: &str) -> Option<Vec<String>> {
    let mut hashes = run.processes.iter().filter_map(|process| process.source_files.get(file)).peekable();
    hashes.peek()?;
    let text = read_source(file)?;
    let hash = stable_hash(&text);
    // Python and the compilers also end a line at a lone carriage return.
    hashes.all(|&own| own == hash).then(|| text.replace("\r\n", "\n").split(['\n', '\r']).map(str::to_owned).collect())
}

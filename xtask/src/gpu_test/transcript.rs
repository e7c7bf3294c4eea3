//! What a page of the manual has its reader do. The tests that need no GPU read this file too.

use std::path::Path;
use std::{fs, io};

pub enum Action {
    /// A line of an `sh` block.
    Run(#[cfg_attr(test, allow(dead_code))] String),
    /// A line of a `console` block that begins with `$`, and the lines after it.
    Show { command: String, output: String },
    /// A `diff` block.
    Edit(Edit),
}

pub struct Edit {
    old: String,
    new: String,
}

impl Edit {
    /// To the one file in `folder` that has the old lines.
    pub fn apply(&self, folder: &Path) -> io::Result<()> {
        let read = |entry: fs::DirEntry| Some((entry.path(), fs::read_to_string(entry.path()).ok()?));
        let files = folder.read_dir()?.flatten().filter_map(read).filter(|(_, text)| text.contains(&self.old));
        match &Vec::from_iter(files)[..] {
            [(path, text)] => fs::write(path, text.replace(&self.old, &self.new)),
            files => Err(io::Error::other(format!("{} files have the lines:\n{}", files.len(), self.old))),
        }
    }
}

pub fn actions(page: &str) -> Vec<Action> {
    let mut actions = Vec::new();
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match language {
            "sh" => actions.extend(block.lines().map(|line| Action::Run(line.to_owned()))),
            "console" => actions.extend(format!("\n{block}").split("\n$ ").skip(1).map(|shown| {
                let (command, output) = shown.split_once('\n').unwrap_or((shown, ""));
                Action::Show { command: command.to_owned(), output: output.trim_end().to_owned() }
            })),
            "diff" => {
                let without = |sign: char| {
                    let lines = block.lines().filter(|line| !line.starts_with(sign));
                    lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
                };
                actions.push(Action::Edit(Edit { old: without('+'), new: without('-') }));
            }
            _ => {}
        }
    }
    actions
}

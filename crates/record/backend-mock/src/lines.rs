//! Where the simulated program is, as a scenario is read from top to bottom.

use gpu_prof_core::{Frame, Stack};

/// Both are the text of a [`Stack`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lines {
    /// The frame that `at` replaces.
    innermost: String,
    callers: String,
}

impl Lines {
    pub fn at(&self, frame: String) -> Lines {
        Lines { innermost: frame, callers: self.callers.clone() }
    }

    pub fn call(&self, frame: String) -> Lines {
        Lines { innermost: frame, callers: self.stack() }
    }

    /// No `at` replaces a label.
    pub fn label(&self, label: Frame<'_>) -> Lines {
        Lines { innermost: String::new(), callers: Stack::text_of([label]) + &self.stack() }
    }

    pub fn stack(&self) -> String {
        [&*self.innermost, &self.callers].concat()
    }
}

/// The text of a stack of one frame.
pub fn frame(place: &str, function: &str) -> Result<String, String> {
    let parts = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    match parts {
        Some((file, line)) if !file.is_empty() => Ok(Stack::text_of([Frame { file, line, function }])),
        _ => Err(format!("`{place}` is no file and line; write it as in train.py:12")),
    }
}

//! The page of `gpu-prof diff`.

use std::io::{self, Write};

use gpu_prof_analysis::{Change, StepFacts};
use gpu_prof_core::Run;
use gpu_prof_trace::Trace;
use serde_json::{Value, json};

use crate::budget::tame;
use crate::document::Document;
use crate::{overview, steps, tables};

/// What the command says, which the page repeats.
pub struct Comparison<'a> {
    /// The runs of the base and of the new side, each with its name.
    pub sides: [Vec<(String, &'a Trace)>; 2],
    /// The range that is a step, if one was named.
    pub per: Option<&'a str>,
    pub conclusions: Vec<String>,
    pub regressions: &'a [String],
    /// Each with its title.
    pub sections: Vec<(&'a str, Vec<&'a Change>)>,
    pub warnings: &'a [String],
}

impl Comparison<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let names = self.sides.each_ref().map(|runs| Vec::from_iter(runs.iter().map(|own| &*own.0)).join(", "));
        let mut description = json!({
            "title": names.join(" → "),
            "isPartial": self.sides[0][0].1.selection().is_partial(),
            "facts": [["Base", names[0]], ["New", names[1]]],
            "conclusions": self.conclusions,
        });
        tame(&mut description);
        description["regressions"] = overview::listed(self.regressions, "regressions", "diff").into();
        description["warnings"] = overview::warnings(self.warnings).into();
        description["sections"] = self.sections.iter().map(|(title, rows)| section(title, rows)).collect();
        description["sides"] = self.sides.iter().map(|runs| self.steps_of(runs[0].1)).collect::<io::Result<_>>()?;
        let is_simulated = self.sides.iter().flatten().any(|own| own.1.run().is_simulated());
        Document::new(&description, &[], is_simulated)?.write(out)
    }

    fn steps_of(&self, trace: &Trace) -> io::Result<Value> {
        let found = self.per.map_or_else(|| trace.steps(), |range| trace.steps_by(Some(range)).map(Into::into))?;
        Ok(steps::describe(trace, &found, |_, _| StepFacts::default()))
    }
}

fn section(title: &str, rows: &[&Change]) -> Value {
    let mut names = Run::default();
    tables::spelled(&Change::table(rows, &mut names, true), title, "diff --format csv", std::iter::empty())
}

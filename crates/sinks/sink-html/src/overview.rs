//! What the page says of the run as a whole: its explanation and its health.

use std::collections::BTreeSet;

use gpu_prof_analysis::Explanation;
use gpu_prof_core::{Ending, Process, Run};
use gpu_prof_strings::text::counted;
use gpu_prof_strings::units;
use serde_json::{Value, json};

use crate::budget::{first_within, shortfall};

const MOST_BYTES_OF_A_LIST: usize = 300_000;
const MOST_DEVICE_NAMES: usize = 3;

/// Cuts its lists to size, and adds a note for each that was.
pub fn explanation(explanation: &Explanation) -> Value {
    let (mut whole, mut notes) = (json!(explanation), Vec::new());
    for (json, finding) in whole["findings"].as_array_mut().into_iter().flatten().zip(&explanation.findings) {
        json["gaps"] = finding.gaps.iter().map(ToString::to_string).collect();
        (json["stake"], json["remedy_label"]) = (json!(finding.stake()), json!(finding.remedy_label()));
        json["is_fatal"] = finding.is_fatal().into();
    }
    whole["remark"] = json!(explanation.remark());
    for list in ["steps", "devices", "findings", "rooflines", "memory", "notes"] {
        let all = whole[list].as_array_mut().map(std::mem::take).unwrap_or_default();
        let (count, mut shown) = (all.len(), first_within(MOST_BYTES_OF_A_LIST, all));
        notes.extend(shortfall(shown.len(), count, list).map(|note| json!(note + " `gpu-prof explain` has them all.")));
        if list == "notes" {
            shown.append(&mut notes);
        }
        whole[list] = shown.into();
    }
    whole
}

pub fn warnings(all: &[String]) -> Vec<Value> {
    listed(all, "warnings", "info")
}

/// Where some are left out, the last says that `command` has them.
pub fn listed(all: &[String], plural: &str, command: &str) -> Vec<Value> {
    let mut shown = first_within(MOST_BYTES_OF_A_LIST, all.iter().map(|own| json!(own)));
    let note = shortfall(shown.len(), all.len(), plural);
    shown.extend(note.map(|note| json!(format!("{note} `gpu-prof {command}` has them all."))));
    shown
}

/// A label and a text for each thing that is known of the run.
pub fn facts(run: &Run) -> Vec<Value> {
    let of_program = run.programs.first().map(|program| (&program.command, program.ending));
    let first = of_program.or_else(|| run.processes.first().map(|process| (&process.command, process.ending)));
    let distinct = |texts: fn(&Process) -> Vec<String>| {
        let all: BTreeSet<_> = run.processes.iter().flat_map(texts).filter(|text| !text.is_empty()).collect();
        let more = (all.len() > MOST_DEVICE_NAMES).then(|| format!("and {} more", all.len() - MOST_DEVICE_NAMES));
        Some(all.into_iter().take(MOST_DEVICE_NAMES).chain(more).collect::<Vec<_>>().join(", "))
    };
    let span = run.processes.iter().map(|process| process.span).reduce(|all, own| all.union(own));
    let processes = counted(run.processes.len() as u64, "process");
    let facts = [
        ("Program", first.map(|(command, _)| command.join(" "))),
        ("Ending", first.filter(|&(_, ending)| ending != Ending::Unknown).map(|(_, ending)| ending.to_string())),
        ("Traced", span.map(|span| format!("{processes} for {}", units::duration(span.duration() as f64)))),
        ("GPU", distinct(|process| process.devices.iter().map(|device| device.name.clone()).collect())),
        ("Source", distinct(|process| Vec::from_iter(process.imported_from.clone()))),
    ];
    let known = facts.into_iter().filter(|(_, text)| text.as_ref().is_some_and(|text| !text.is_empty()));
    first_within(MOST_BYTES_OF_A_LIST, known.map(|fact| json!(fact)))
}

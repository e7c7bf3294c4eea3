//! The source of the sampled kernels, with their stalls.

use gpu_prof_analysis::{Analysis, note_on_addresses};
use gpu_prof_strings::symbol;
use serde_json::{Value, json};

use crate::budget::{first_within, shortfall};
use crate::tables::KERNEL_NAME_ROOM;

pub const HOW_TO_QUOTE: &str = "`gpu-prof view --source` adds the text of these lines to the page.";
const MOST_BYTES: usize = 500_000;

pub fn describe(analysis: &Analysis<'_>, quotes: bool) -> Value {
    let all = Vec::from_iter(analysis.listings(quotes));
    let described = all.iter().map(|own| {
        let mut listing = json!(own);
        listing["short"] = symbol::shorten(&own.kernel, KERNEL_NAME_ROOM).into();
        listing
    });
    let kernels = first_within(MOST_BYTES, described);
    let has_file = |has_path: bool| all.iter().flat_map(|own| &own.files).any(|file| file.path.is_some() == has_path);
    let notes = [
        shortfall(kernels.len(), all.len(), "kernels").map(|note| note + " `gpu-prof annotate` has them all."),
        (has_file(true) && !quotes).then(|| HOW_TO_QUOTE.to_owned()),
        has_file(false).then(note_on_addresses),
    ];
    json!({ "kernels": kernels, "notes": Vec::from_iter(notes.into_iter().flatten()) })
}

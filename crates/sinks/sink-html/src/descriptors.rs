//! The names and arguments of slices, of which the page gets those that take most time.

use std::hash::Hash;

use gpu_prof_strings::text::{self, counted};
use gpu_prof_strings::{symbol, units};
use gpu_prof_timeline::{Argument, Category, SliceDescriptor};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::block::Block;
use crate::budget::first_within;
use crate::tables::KERNEL_NAME_ROOM;

/// For the names, again for the arguments, and again for the frames of stacks.
const MOST_BYTES: usize = 2_000_000;

#[derive(Default)]
pub struct Descriptors(Vec<SliceDescriptor>);

/// The page numbers its descriptors thus: 0 for one that was left out, then each name alone, then each variant.
pub struct Chosen {
    /// Each with its short form, if it is a kernel's, and the number of its events.
    pub names: Vec<Value>,
    /// A name's number, and arguments.
    pub variants: Vec<Value>,
    /// A stack is a list of numbers that count from 1 through these, with 0 for one that was left out.
    pub frames: Vec<Value>,
    /// The page's, for each of the timeline's.
    pub numbers: Vec<u32>,
    pub note: Option<String>,
}

impl Descriptors {
    pub fn add(&mut self, descriptor: &SliceDescriptor) {
        self.0.push(descriptor.clone());
    }

    pub fn choose<'a>(&self, slices: impl Iterator<Item = &'a Block>, count_of: impl Fn(&str) -> u64) -> Chosen {
        let descriptors = by_time(slices.map(|block| (block.descriptor as usize, block.sum, block.category)));
        let all_names = by_time(
            descriptors.iter().map(|&(descriptor, time, category)| (&*self.0[descriptor].name, time, category)),
        );
        let names = first_within(
            MOST_BYTES,
            all_names.iter().map(|&(name, _, category)| json!([name, short(name, category), count_of(name)])),
        );
        let name_numbers: FxHashMap<_, _> = all_names.iter().map(|own| own.0).zip(1..=names.len() as u32).collect();
        let mut numbers =
            Vec::from_iter(self.0.iter().map(|descriptor| name_numbers.get(&*descriptor.name).copied().unwrap_or(0)));

        let is_variant = |&descriptor: &usize| numbers[descriptor] > 0 && !self.0[descriptor].arguments.is_empty();
        let all_variants = Vec::from_iter(descriptors.iter().map(|own| own.0).filter(is_variant));
        let mut frames = Frames { room: MOST_BYTES, ..Frames::default() };
        let variant = |&descriptor: &usize| {
            let arguments = self.0[descriptor].arguments.iter().map(|own| spell(own, &mut frames));
            json!([numbers[descriptor], Vec::from_iter(arguments)])
        };
        let variants = first_within(MOST_BYTES, all_variants.iter().map(variant));
        for (&descriptor, number) in all_variants[..variants.len()].iter().zip(names.len() as u32 + 1..) {
            numbers[descriptor] = number;
        }

        let missing = [(all_names.len() - names.len(), "name"), (all_variants.len() - variants.len(), "parameter set")];
        let missing = Vec::from_iter(missing.iter().filter(|own| own.0 > 0).map(|own| counted(own.0 as u64, own.1)));
        let note = (!missing.is_empty()).then(|| {
            let missing = missing.join(" and ");
            format!("The timeline leaves out {missing}, which take least time. Choose a part with --from and --to.")
        });
        Chosen { names, variants, frames: frames.all, numbers, note }
    }
}

/// Each key once, with its total time and its first category. The longest comes first.
fn by_time<Key: Copy + Hash + Ord>(uses: impl Iterator<Item = (Key, f64, Category)>) -> Vec<(Key, f64, Category)> {
    let mut totals = FxHashMap::default();
    uses.for_each(|(key, time, category)| totals.entry(key).or_insert((key, 0.0, category)).1 += time);
    let mut ranked: Vec<(Key, f64, _)> = totals.into_values().collect();
    ranked.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
    ranked
}

fn short(name: &str, category: Category) -> Option<String> {
    let is_kernel = matches!(category, Category::Kernel | Category::Measured);
    is_kernel.then(|| symbol::shorten(name, KERNEL_NAME_ROOM)).filter(|short| short != name)
}

#[derive(Default)]
struct Frames<'a> {
    numbers: FxHashMap<&'a str, usize>,
    all: Vec<Value>,
    room: usize,
}

impl<'a> Frames<'a> {
    fn number(&mut self, frame: &'a str) -> usize {
        *self.numbers.entry(frame).or_insert_with(|| {
            let Some(text) = first_within(self.room, [json!(frame)]).pop() else { return 0 };
            self.room -= text.to_string().len();
            self.all.push(text);
            self.all.len()
        })
    }
}

fn spell<'a>((key, value): &'a (String, Argument), frames: &mut Frames<'a>) -> Value {
    match value {
        Argument::Number(number) => json!([key, number]),
        Argument::Real(real) => json!([key, units::number(*real)]),
        Argument::Text(text) => json!([key, text]),
        Argument::Stack(text) => json!([key, Vec::from_iter(text.lines().map(|frame| frames.number(frame)))]),
        Argument::Shape(shape) => json!([key, text::shape(*shape)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a thousand descriptors, of which each takes more time than the one before.
    fn chosen(descriptor: impl Fn(u32) -> SliceDescriptor) -> Chosen {
        let slices: Vec<_> =
            (0..1000).map(|descriptor| Block { descriptor, ..Block::of_sample(0, descriptor.into()) }).collect();
        Descriptors((0..1000).map(descriptor).collect()).choose(slices.iter(), |_| 1)
    }

    #[test]
    fn of_too_many_names_those_that_take_most_time_stay() {
        let chosen = chosen(|number| SliceDescriptor { name: format!("{number:3988}"), arguments: Vec::new() });
        assert_eq!([999, 500, 499].map(|descriptor| chosen.numbers[descriptor]), [1, 500, 0]);
        assert!(chosen.note.unwrap().contains("out 500 names,"));
    }

    #[test]
    fn a_name_outlasts_its_parameters() {
        let arguments = |number| vec![("grid".to_owned(), Argument::Text(format!("{number:3983}")))];
        let chosen = chosen(|number| SliceDescriptor { name: "gemm".to_owned(), arguments: arguments(number) });
        assert_eq!([999, 500, 499].map(|descriptor| chosen.numbers[descriptor]), [2, 501, 1]);
        assert!(chosen.note.unwrap().contains("out 500 parameter sets,"));
    }
}

//! Sorts steps into kinds. A step is of another kind if it lacks much of what most steps run. One that only has more is a
//! slow step of the same kind, unless what it has is a backward pass or an optimizer.

use std::cmp::Reverse;

use gpu_prof_core::Names;
use gpu_prof_strings::kernel_class::is_of_training;

use super::tally::{BITS, Tallied, Tally};
use crate::step::{Loop, Step, StepKind};

const MOST_KINDS: usize = 4;
/// Of the GPU time that a step of the commonest kind has.
const LEAST_WORK: f64 = 0.03;
/// The shares of the usual kernels, and of their time, that a step of the same kind may lack.
const MAY_LACK: [f64; 2] = [0.25, 0.4];

pub fn assign(names: &Names, mut tallied: Tallied) -> Loop {
    let is_labelled = tallied.all.iter().any(|own| own.label != tallied.all[0].label)
        || tallied.labels.get(tallied.all[0].label).is_some_and(|own| ["prefill", "decode", "mixed"].contains(&&**own));
    let mut labels = if is_labelled { std::mem::take(&mut tallied.labels) } else { by_kernels(names, &mut tallied) };
    let Tallied { mut all, found_by, first_correlation, .. } = tallied;
    if found_by.range().is_none() {
        merge_slight_kinds(&mut all, labels.len());
    }

    let mut order =
        Vec::from_iter((0..labels.len()).map(|label| (label, all.iter().filter(|own| own.label == label).count())));
    order.retain(|&(_, count)| count > 0);
    order.sort_by_key(|&(_, count)| Reverse(count));
    // A letter tells a kind only from others.
    if let [(only, _)] = order[..]
        && labels[only].len() == 1
    {
        "step".clone_into(&mut labels[only]);
    }
    let kinds =
        order.iter().map(|&(label, _)| StepKind { name: labels[label].clone(), ..StepKind::default() }).collect();
    let (mut number, mut end, mut last_correlation) = (0, all[0].step.span.start, 0);
    let follow = |Tally { mut step, label, .. }| {
        (step.number, step.span.start) = (number, end);
        (number, end) = (number + step.count, end.max(step.span.end));
        (step.span.end, last_correlation) = (end, step.last_correlation.max(last_correlation));
        Step { kind: order.iter().position(|own| own.0 == label).unwrap_or(0), last_correlation, ..step }
    };
    Loop { steps: all.into_iter().map(follow).collect(), kinds, found_by, first_correlation }
}

/// What logs a result may launch the kernel that marks a step, but does next to no work.
fn merge_slight_kinds(all: &mut Vec<Tally>, kinds: usize) {
    let mut sums = vec![(0.0, 0.0_f64); kinds];
    all.iter()
        .for_each(|own| sums[own.label] = (sums[own.label].0 + own.step.gpu_time as f64, sums[own.label].1 + 1.0));
    let chief = sums.iter().copied().max_by(|one, other| one.1.total_cmp(&other.1)).unwrap_or_default();
    let is_slight = |own: &Tally| sums[own.label].0 / sums[own.label].1 < LEAST_WORK * chief.0 / chief.1;
    all.dedup_by(|later, own| is_slight(later).then(|| own.merge(&Tally::uncounted(later))).is_some());
    if all.len() > 1 && is_slight(&all[0]) {
        all.remove(0);
    }
}

/// Sets the labels of the steps, and returns their names.
fn by_kernels(names: &Names, Tallied { all, counter, .. }: &mut Tallied) -> Vec<String> {
    all.iter_mut().for_each(|own| own.label = 0);
    let (in_all, mut rest, mut trains) = (presence(all.iter()), Vec::from_iter(0..all.len()), Vec::new());
    let time = |&bit: &usize| counter.kernels[bit].0 as f64 / in_all[bit] as f64;
    let of_training =
        Vec::from_iter((0..BITS).filter(|&bit| in_all[bit] > 0 && is_of_training(names.get(counter.kernels[bit].1))));
    while trains.is_empty() || rest.len() > 1 && trains.len() < MOST_KINDS {
        let present = presence(rest.iter().map(|&index| &all[index]));
        // Of two kinds that are as common as each other, the one in the middle goes first.
        let middle = all[rest[rest.len() / 2]];
        let is_usual = |&bit: &usize| {
            10 * present[bit] >= 6 * rest.len() || 10 * present[bit] >= 4 * rest.len() && middle.has(bit)
        };
        let usual = Vec::from_iter((0..BITS).filter(is_usual));
        let whole = usual.iter().map(time).sum::<f64>();
        let is_training = usual.iter().any(|bit| of_training.contains(bit));
        let is_alike = |own: &Tally| {
            let lacking = || usual.iter().filter(|&&bit| !own.has(bit));
            lacking().count() as f64 <= MAY_LACK[0] * usual.len() as f64
                && lacking().map(time).sum::<f64>() <= MAY_LACK[1] * whole
                && (is_training || !of_training.iter().any(|&bit| own.has(bit)))
        };
        let alike;
        (alike, rest) = rest.iter().partition::<Vec<usize>, _>(|&&index| is_alike(&all[index]));
        // A step that is like no other stays with the first kind.
        if alike.len() < 2 && !trains.is_empty() {
            break;
        }
        alike.into_iter().for_each(|index| all[index].label = trains.len());
        trains.push(is_training);
    }
    let is_told = |does: bool| trains.contains(&true) && trains.iter().filter(|&&own| own == does).count() == 1;
    let name = |(&does, letter): (&bool, char)| match does {
        true if is_told(true) => "training".to_owned(),
        false if is_told(false) => "evaluation".to_owned(),
        _ if trains.len() == 1 => "step".to_owned(),
        _ => letter.to_string(),
    };
    trains.iter().zip('A'..).map(name).collect()
}

/// For each bit, how many of those steps have it.
fn presence<'a>(steps: impl Iterator<Item = &'a Tally>) -> [usize; BITS] {
    let mut counts = [0; BITS];
    steps.flat_map(Tally::bits).for_each(|bit| counts[bit] += 1);
    counts
}

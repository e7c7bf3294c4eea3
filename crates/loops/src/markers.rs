//! Tells which of the things that repeat in a sequence of launches are the program's loops.

use std::ops::Range;

use gpu_prof_core::Names;
use gpu_prof_strings::kernel_class::KernelClass;

use crate::repetition::{self, MOST_LAYERS, Marker};
use crate::token::Token;

const MOST_LOOPS: usize = 3;

/// The layers of a single pass repeat too, but less often than this, and have less than this share of the kernels.
const LAYERS: (usize, f64) = (50, 0.8);

/// The same for what repeats by chance.
const CHANCE: (usize, f64) = (8, 0.5);

/// That of the chief loop, and those of any that run before or after it, as generation does after training.
pub fn markers(names: &Names, tokens: &[Token]) -> Vec<Marker> {
    let kernels =
        |within: &[Token]| within.iter().filter(|own| own.kernel().is_some() || **own == Token::GRAPH).count() as f64;
    let (mut all, mut taken) = (Vec::<Marker>::new(), Vec::<Range<usize>>::new());
    while taken.len() < MOST_LOOPS {
        let is_free = |at: usize| !taken.iter().any(|own| own.contains(&at));
        let is_worth_it = 10 * (0..tokens.len()).filter(|&at| is_free(at)).count() >= tokens.len().min(100);
        let Some(next) = is_worth_it.then(|| repetition::marker(names, tokens, is_free)).flatten() else { break };
        let own = next.first - next.lead..tokens.len().min(next.last - next.lead + next.period);
        let share = kernels(&tokens[own.clone()]).min((next.count * next.period) as f64) / kernels(tokens);
        let is_below = |(count, least): (usize, f64)| next.count < count && share < least;
        // Loading weights and tuning repeat too, but only a few launches.
        let is_like = |own: &Marker| {
            let is_in_it = tokens[own.last..].iter().take(own.period).any(|&token| token == next.token);
            let may_be_startup = next.first < own.first && !(next.content.stands_alone && next.support >= 3);
            3 * next.support >= own.support && !is_in_it && !may_be_startup
        };
        // A pass has its embedding before its layers, and its head after them.
        let is_product = |own: &Token| {
            own.kernel().is_some_and(|name| KernelClass::of(names.get(name)) == KernelClass::MatrixProducts)
        };
        let is_one_pass = next.content.is_like_a_layer
            && next.count <= MOST_LAYERS
            && kernels(&tokens[..own.start]) > 0.0
            && tokens[own.end..].iter().take(next.period).any(is_product);
        let is_a_loop = !(is_one_pass || next.content.may_be_a_layer && is_below(LAYERS) || is_below(CHANCE));
        all.extend((is_a_loop && all.iter().all(is_like)).then_some(next));
        taken.push(own);
    }
    all
}

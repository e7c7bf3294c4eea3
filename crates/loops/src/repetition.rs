//! Finds, in a sequence of launches, one that comes once in each step.
//!
//! Repetition nests: layers repeat in a step, and steps between two logs. The launches that come at the same distance
//! make a level, and the step is the outermost level that has a good number of launches of its own.

use gpu_prof_core::{CopyKind, Names};
use gpu_prof_strings::kernel_class::{KernelClass, is_of_training};
use rustc_hash::FxHashMap;

use crate::token::Token;

const LEAST_REPEATS: usize = 3;
/// A distance is regular within this factor of the median, which leaves room for steps that vary.
const REGULAR: f64 = 2.5;
/// The distances of one level differ by no more.
const SAME_LEVEL: f64 = 1.15;
/// In launches of single kernels.
const WORTH_OF_A_GRAPH: usize = 10;
const LEAST_COVERAGE: f64 = 0.05;
/// No layer of a network has more launches.
const LONGEST_LAYER: usize = 100;
pub const MOST_LAYERS: usize = 200;
/// So many launches before one of the tuner's own kernels are the tuner's too.
const NEAR_TUNING: usize = 8;
const LONGEST_LEAD: usize = 4096;
const UPLOAD: Token = Token::of_copy(CopyKind::HostToDevice);
pub const DOWNLOAD: Token = Token::of_copy(CopyKind::DeviceToHost);

/// What begins the steps of one loop.
#[derive(Clone, Copy, Debug)]
pub struct Marker {
    pub token: Token,
    /// Where no launch comes just once in a step, a pair of them does.
    pub after: Option<Token>,
    /// How many launches of its step come before it.
    pub lead: usize,
    /// The launches of a typical step.
    pub period: usize,
    /// Where it is first part of the loop, and last.
    pub first: usize,
    pub last: usize,
    pub count: usize,
    /// How many different launches come once in each step.
    pub support: usize,
    pub content: Content,
}

/// What the launches of one period tell of it.
#[derive(Clone, Copy, Debug)]
pub struct Content {
    /// It has input, output or an optimizer, which no layer of a network has.
    pub stands_alone: bool,
    /// It is short, and has a matrix product or attention.
    pub may_be_a_layer: bool,
    /// It also has as many of those as a transformer's, and no backward pass.
    pub is_like_a_layer: bool,
}

impl Content {
    fn of(names: &Names, period: &[Token]) -> Content {
        let kernels = || period.iter().filter_map(|own| Some(names.get(own.kernel()?)));
        let stands_alone = period.contains(&UPLOAD)
            || period.contains(&DOWNLOAD)
            || kernels().any(|name| name.contains("multi_tensor_apply"));
        let count = |class| kernels().filter(|name| KernelClass::of(name) == class).count();
        let (attention, products) = (count(KernelClass::Attention), count(KernelClass::MatrixProducts));
        let may_be_a_layer = !stands_alone && period.len() <= LONGEST_LAYER && attention + products > 0;
        let is_like_a_layer = may_be_a_layer && (attention > 0 || products >= 4) && !kernels().any(is_of_training);
        Content { stands_alone, may_be_a_layer, is_like_a_layer }
    }
}

struct Occurrences {
    token: Token,
    after: Option<Token>,
    at: Vec<u32>,
    /// The median distance, if most are near it.
    period: Option<usize>,
    /// The launches within those distances.
    covered: usize,
}

fn is_regular(distance: usize, period: usize) -> bool {
    distance as f64 <= REGULAR * period as f64 && period as f64 <= REGULAR * distance as f64
}

impl Occurrences {
    fn new((after, token): (Option<Token>, Token), at: Vec<u32>) -> Self {
        let mut distances = Vec::from_iter(at.windows(2).map(|pair| (pair[1] - pair[0]) as usize));
        let middle = (distances.len() - 1) / 2;
        let period = *distances.select_nth_unstable(middle).1;
        distances.retain(|&own| is_regular(own, period));
        let is_steady = 10 * distances.len() > 6 * (at.len() - 1);
        Occurrences {
            token,
            after,
            at,
            period: is_steady.then_some(period),
            covered: period + distances.iter().sum::<usize>(),
        }
    }

    /// From each to the next, where that is a regular distance.
    fn periods(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let all = self.at.windows(2).map(|pair| pair[0] as usize..pair[1] as usize);
        all.filter(|own| self.period.is_some_and(|period| is_regular(own.len(), period)))
    }

    fn before(&self, place: usize) -> usize {
        self.at.partition_point(|&own| (own as usize) < place)
    }
}

struct Level<'a> {
    /// One of its launches, with the count that most of them have.
    usual: &'a Occurrences,
    period: usize,
    support: usize,
    weight: f64,
}

impl Level<'_> {
    fn one_period<'a>(&self, tokens: &'a [Token]) -> &'a [Token] {
        let of_median_length = Vec::from_iter(self.usual.periods().filter(|own| own.len() == self.period));
        &tokens[of_median_length[of_median_length.len() / 2].clone()]
    }
}

/// The commonest value, and how often it comes. Of two, the lesser.
fn mode(values: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    counted(values).into_iter().max_by_key(|&(value, count)| (count, std::cmp::Reverse(value)))
}

fn counted(values: impl Iterator<Item = usize>) -> Vec<(usize, usize)> {
    let mut all = Vec::from_iter(values);
    all.sort_unstable();
    all.chunk_by(usize::eq).map(|same| (same[0], same.len())).collect()
}

/// For each launch, whether XLA made it while it timed the candidates for a kernel. Those repeat like any loop.
fn tuning(names: &Names, tokens: &[Token]) -> Vec<bool> {
    let (mut is_tuning, mut known) = (vec![false; tokens.len()], FxHashMap::default());
    for (at, name) in tokens.iter().enumerate().filter_map(|(at, own)| Some((at, own.kernel()?))) {
        if *known.entry(name).or_insert_with(|| names.get(name).contains("stream_executor")) {
            is_tuning[at.saturating_sub(NEAR_TUNING)..tokens.len().min(at + NEAR_TUNING / 2)].fill(true);
        }
    }
    is_tuning
}

/// Of the launches for which `is_free` holds.
pub fn marker(names: &Names, tokens: &[Token], is_free: impl Fn(usize) -> bool) -> Option<Marker> {
    let is_tuning = tuning(names, tokens);
    let launches = is_tuning.iter().filter(|&&own| !own).count();
    [false, true].into_iter().find_map(|in_pairs| {
        let mut places = FxHashMap::<_, Vec<u32>>::default();
        for (at, &token) in
            tokens.iter().enumerate().skip(in_pairs.into()).filter(|&(at, _)| is_free(at) && !is_tuning[at])
        {
            places.entry((in_pairs.then(|| tokens[at - 1]), token)).or_default().push(at as u32);
        }
        let repeated = places.into_iter().filter(|(_, at)| at.len() >= LEAST_REPEATS);
        let mut all = Vec::from_iter(repeated.map(|(key, at)| Occurrences::new(key, at)));
        all.sort_unstable_by_key(|own| (own.period, own.at[0]));
        let step = levels(&all, launches).into_iter().reduce(|inner, outer| {
            if is_the_step(names, tokens, &inner, &outer) {
                Level { weight: outer.weight.max(inner.weight), ..outer }
            } else {
                inner
            }
        })?;
        // A marker has to mean a step wherever it comes, so one that the tuner never launches is better.
        let mut tuned = FxHashMap::<Token, usize>::default();
        tokens
            .iter()
            .zip(&is_tuning)
            .filter(|own| *own.1)
            .for_each(|(&token, _)| *tuned.entry(token).or_default() += 1);
        let is_tuned = |own: &Occurrences| tuned.get(&own.token).is_some_and(|&count| count > own.at.len() / 4);
        Some(opening(names, tokens, &all, &step, is_tuned))
    })
}

/// The innermost first. `all` are sorted by their periods.
fn levels(all: &[Occurrences], launches: usize) -> Vec<Level<'_>> {
    let covers = |own: &&Occurrences| own.period.is_some() && own.covered as f64 >= LEAST_COVERAGE * launches as f64;
    let (regular, mut levels) = (Vec::from_iter(all.iter().filter(covers)), Vec::new());
    let mut rest = &regular[..];
    while let Some(shortest) = rest.first().and_then(|own| own.period) {
        let alike;
        (alike, rest) =
            rest.split_at(rest.partition_point(|own| own.period <= Some((SAME_LEVEL * shortest as f64) as usize)));
        let count = mode(alike.iter().map(|own| own.at.len())).map(|(count, _)| count);
        let usual = alike.iter().find(|own| Some(own.at.len()) == count).unwrap_or(&alike[0]);
        let support = alike.iter().map(|own| if own.token == Token::GRAPH { WORTH_OF_A_GRAPH } else { 1 }).sum();
        let weight = support as f64 * (usual.covered as f64 / launches as f64).sqrt();
        levels.push(Level { usual, period: usual.period.unwrap_or(shortest), support, weight });
    }
    levels
}

/// Whether `outer` is the step and `inner` a part of it. Otherwise `outer` is what is done once in many steps.
fn is_the_step(names: &Names, tokens: &[Token], inner: &Level<'_>, outer: &Level<'_>) -> bool {
    let (Content { stands_alone, may_be_a_layer, is_like_a_layer }, whole) =
        (Content::of(names, inner.one_period(tokens)), outer.one_period(tokens));
    let takes_input = !stands_alone && whole.contains(&UPLOAD) && inner.support <= 2;
    if (is_like_a_layer || takes_input) && outer.period <= MOST_LAYERS * inner.period {
        return true;
    }
    let is_substantial = outer.support >= 3 || 20 * outer.support >= outer.period;
    let logs = whole.contains(&DOWNLOAD) && !may_be_a_layer && inner.period > LONGEST_LAYER / 4;
    let needed = if stands_alone || logs || outer.usual.at.len() < 2 * LEAST_REPEATS { 1.0 } else { 0.4 };
    is_substantial && outer.weight >= 0.99 * needed * inner.weight
}

/// Of the launches that come once in a typical step, the first of those that the other kinds of step have too.
fn opening(
    names: &Names,
    tokens: &[Token],
    all: &[Occurrences],
    step: &Level<'_>,
    is_tuned: impl Fn(&Occurrences) -> bool,
) -> Marker {
    let periods = Vec::from_iter(step.usual.periods());
    let some = Vec::from_iter(periods.iter().step_by(periods.len().div_ceil(64)));
    let is_once = |own: &&Occurrences| {
        10 * some.iter().filter(|period| own.before(period.end) - own.before(period.start) == 1).count()
            >= 7 * some.len()
    };
    let mut once = Vec::from_iter(all.iter().filter(is_once));
    if !once.iter().all(|own| is_tuned(own)) {
        once.retain(|own| !is_tuned(own));
    }
    // Start-up may launch them for other ends, so they are counted from the second step on.
    let settled = periods[0].end;
    let later = |own: &Occurrences| {
        let next = own.before(settled);
        let is_behind = own.at.get(next).is_some_and(|&at| at as usize - settled < step.period);
        own.at.len() - next - usize::from(is_behind)
    };
    let counts = counted(once.iter().map(|own| later(own)));
    // A loop that ends within a step leaves some of them one short.
    let alike = |count: usize| counts.iter().filter(|own| own.0.abs_diff(count) <= 1).map(|own| own.1).sum::<usize>();
    let widest = counts.iter().rev().find(|own| alike(own.0) >= 2.max(once.len() / 10));
    let widest = widest.or(counts.first()).map_or(0, |own| own.0);
    once.retain(|own| later(own).abs_diff(widest) <= 1);
    let (count, agreeing) = mode(once.iter().map(|own| own.at.len())).unwrap_or_default();
    let own = once.into_iter().filter(|own| own.at.len() == count).min_by_key(|own| own.at[0]).unwrap_or(step.usual);

    let loop_start = (step.usual.at[0] as usize + 1).saturating_sub(step.period);
    let strays = if agreeing >= 3 { 0 } else { own.before(loop_start).min(own.at.len() - 2) };
    let [first, second] = [strays, strays + 1].map(|index| own.at[index] as usize);
    let same = tokens[..first].iter().rev().zip(tokens[first + 1..second].iter().rev()).take_while(|(a, b)| a == b);
    Marker {
        token: own.token,
        after: own.after,
        lead: same.take(LONGEST_LEAD).count(),
        period: step.period,
        first,
        last: own.at[own.at.len() - 1] as usize,
        count: own.at.len() - strays,
        support: step.support,
        content: Content::of(names, step.one_period(tokens)),
    }
}

#[cfg(test)]
mod tests {
    use gpu_prof_core::Run;

    use super::*;

    /// Each letter is a kernel, `<` a copy to the host and `>` one to the device. Gives the steps and the first of them.
    fn found(launches: &str) -> Option<(usize, String)> {
        let mut run = Run::default();
        let tokens = Vec::from_iter(launches.chars().map(|letter| match letter {
            '<' => DOWNLOAD,
            '>' => UPLOAD,
            '@' => Token::of_kernel(run.names.intern("flash_fwd_kernel")),
            _ => Token::of_kernel(run.names.intern(&letter.to_string())),
        }));
        let own = marker(&run.names, &tokens, |_| true)?;
        Some((own.count, launches[own.first - own.lead..][..own.period].to_owned()))
    }

    #[test]
    fn the_step_is_neither_a_layer_nor_the_time_between_two_logs() {
        let model = format!("abc{}xyz", "lmno".repeat(12));
        assert_eq!(found(&format!("iiiij{}", model.repeat(20))), Some((20, model.clone())));
        let logged = format!("{}pq<", model.repeat(10));
        assert_eq!(found(&logged.repeat(8)), Some((80, model)));
        let layers = format!("{}s", "l@mno".repeat(24));
        assert_eq!(found(&layers.repeat(9)).map(|own| own.0), Some(9));
        let sweeps = format!("{}r<", "ab".repeat(100));
        assert_eq!(found(&sweeps.repeat(10)), Some((1000, "ab".to_owned())));
    }

    #[test]
    fn steps_of_another_kind_count_and_launches_of_start_up_do_not() {
        let epoch = ">abcdefghijkl".repeat(20) + &">abcd".repeat(5);
        assert_eq!(found(&format!(">>>>aaa{}", epoch.repeat(3))), Some((75, ">abcdefghijkl".to_owned())));
    }

    #[test]
    fn a_step_whose_launches_all_come_twice_is_found_and_a_sequence_with_no_loop_has_none() {
        assert_eq!(found(&"aabb".repeat(30)).map(|own| (own.0, own.1.len())), Some((30, 4)));
        assert_eq!([found("abcdefgabhijklmnop"), found("")], [None, None]);
    }
}

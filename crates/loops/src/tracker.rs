//! Follows the steps of a running program, in bounded memory.
//!
//! What marks a step is learned from a sample of what the program does, and learned again each time that the sample has
//! doubled, since a program's first loop is rarely its main one.

use std::sync::Mutex;

use gpu_prof_core::{NameId, Names, Nanos, Progress, SlowStep, Span, StepTimes};
use gpu_prof_system::guest::lock;
use rustc_hash::FxHashMap;

use crate::markers::markers;
use crate::slow::RecentSteps;
use crate::token::Token;

const FIRST_SAMPLE: usize = 16;
const FULL_SAMPLE: usize = 1 << 17;
const LEAST_REPEATS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Launch(Token),
    /// A range begins that is named like a step. Those of one kind have the same id.
    Range(NameId),
    /// The step under way tells nothing, since launches went unheard or the profiler held it up.
    Interruption,
}

/// A sign, and the launch that has to come before it, if any.
type Mark = (Option<Token>, Sign);

#[derive(Clone, Default)]
struct Counter {
    mark: Option<Mark>,
    previous: Option<Token>,
    step_start: Option<Nanos>,
    /// Since the last mark, and in the step before that.
    signs: [usize; 2],
    recent: RecentSteps,
    times: StepTimes,
}

#[derive(Default)]
pub struct StepTracker {
    counter: Counter,
    /// Empty once a full one has been learned from.
    sample: Vec<(Sign, Nanos)>,
    is_settled: bool,
    /// Two samples in a row have given the mark.
    is_confirmed: bool,
    before_sample: StepTimes,
}

impl Counter {
    #[inline]
    fn add(&mut self, sign: Sign, time: Nanos) -> Option<SlowStep> {
        let is_mark = self.mark.is_some_and(|(after, own)| own == sign && (after.is_none() || after == self.previous));
        match sign {
            Sign::Launch(token) => self.previous = Some(token),
            Sign::Interruption => self.step_start = None,
            Sign::Range(_) => {}
        }
        self.signs = if is_mark { [0, self.signs[0]] } else { [self.signs[0] + 1, self.signs[1]] };
        let start = is_mark.then(|| self.step_start.replace(time)).flatten()?;
        let (number, span) = (self.times.count(), Span::new(start, time.max(start)));
        self.times.add(span);
        self.recent.add(span.duration()).map(|typical| SlowStep { number, span, typical })
    }
}

impl StepTracker {
    pub fn times(&self) -> &StepTimes {
        &self.counter.times
    }

    pub fn progress(&self) -> Option<Progress> {
        Some(Progress { steps: self.times().count(), step_time: self.counter.recent.latest_mean()? })
    }

    /// Returns the step that ends with this sign, if it was slow. `names` has those of the kernels, and is seldom asked.
    #[inline]
    pub fn add(&mut self, sign: Sign, time: Nanos, names: &Mutex<Names>) -> Option<SlowStep> {
        let slow = self.counter.add(sign, time).filter(|_| self.is_confirmed);
        slow.inspect(|&step| self.counter.times.add_slow(step));
        let [since_mark, in_step] = self.counter.signs;
        if self.is_settled && since_mark > FULL_SAMPLE.max(10 * in_step) {
            let times = self.counter.times.clone();
            let counter = Counter { times: times.clone(), ..Counter::default() };
            *self = StepTracker { counter, before_sample: times, ..StepTracker::default() };
        }
        if !self.is_settled {
            self.sample.push((sign, time));
            if self.sample.len() >= FIRST_SAMPLE && self.sample.len().is_power_of_two() {
                self.learn(names);
            }
        }
        slow
    }

    #[cold]
    fn learn(&mut self, names: &Mutex<Names>) {
        let launch = |own: &(Sign, Nanos)| if let Sign::Launch(token) = own.0 { Some(token) } else { None };
        let by_launches = || repeated_launch(&Vec::from_iter(self.sample.iter().filter_map(launch)), names);
        if let Some(mark) = self.commonest_range().or_else(by_launches) {
            let mut anew = Counter { mark: Some(mark), times: self.before_sample.clone(), ..Counter::default() };
            self.sample.iter().for_each(|&(sign, time)| _ = anew.add(sign, time));
            self.is_confirmed = self.counter.mark.is_some() && anew.times.count().abs_diff(self.times().count()) <= 1;
            if !self.is_confirmed {
                self.counter = anew;
            }
        }
        if self.sample.len() == FULL_SAMPLE {
            (self.sample, self.is_settled, self.is_confirmed) = (Vec::new(), true, self.counter.mark.is_some());
        }
    }

    fn commonest_range(&self) -> Option<Mark> {
        let mut counts = FxHashMap::<NameId, usize>::default();
        for (sign, _) in &self.sample {
            if let &Sign::Range(id) = sign {
                *counts.entry(id).or_default() += 1;
            }
        }
        let commonest = counts.into_iter().max_by_key(|&(id, count)| (count, id));
        commonest.filter(|own| own.1 >= LEAST_REPEATS).map(|own| (None, Sign::Range(own.0)))
    }
}

/// That of the loop which ran last.
fn repeated_launch(launches: &[Token], names: &Mutex<Names>) -> Option<Mark> {
    // With a table of its own, so that the program's threads do not wait for the search.
    let (mut table, mut own_tokens) = (Names::default(), FxHashMap::default());
    let mut own_token = |token: Token| {
        let copy = |id| Token::of_kernel(table.intern(lock(names).get(id)));
        *own_tokens.entry(token).or_insert_with(|| token.kernel().map_or(token, copy))
    };
    let tokens = Vec::from_iter(launches.iter().map(|&token| own_token(token)));
    let latest = markers(&table, &tokens).into_iter().max_by_key(|own| own.last)?;
    Some((latest.after.map(|_| launches[latest.last - 1]), Sign::Launch(launches[latest.last])))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a kernel that takes a millisecond, `|` a range that is a step, and `~` a pause of a second.
    fn follow(program: &str) -> (u64, Vec<u64>) {
        let (mut tracker, names, mut slow, mut now) =
            (StepTracker::default(), Mutex::<Names>::default(), Vec::new(), 0);
        for letter in program.chars() {
            now += if letter == '~' { 1_000_000_000 } else { 1_000_000 };
            let sign = match letter {
                '~' => continue,
                '|' => Sign::Range(NameId(1)),
                _ => Sign::Launch(Token::of_kernel(lock(&names).intern(&letter.to_string()))),
            };
            slow.extend(tracker.add(sign, now, &names).map(|own| own.number));
        }
        (tracker.times().count(), slow)
    }

    #[test]
    fn the_main_loop_takes_over_from_that_of_start_up_and_its_pause_is_found() {
        let step = format!("abc{}xyz", "lmno".repeat(12));
        let program = ["ij".repeat(100), step.repeat(2500), step.replace('x', "~x"), step.repeat(2500)].concat();
        // A step begins at whichever of its launches was chosen.
        assert!(matches!(follow(&program), (5000, slow) if slow == [2499] || slow == [2500]));
    }

    #[test]
    fn a_range_is_the_step_where_there_is_one() {
        assert_eq!(follow(&format!("|{}", "abcdefg".repeat(4)).repeat(100)).0, 99);
    }

    #[test]
    fn a_later_loop_is_found_when_the_first_has_ended() {
        let (steps, slow) =
            follow(&["abcdefgh".repeat(20_000), "pqrstuvw".repeat(40_000), "~pqrstuvw".into()].concat());
        assert!((40_000..60_000).contains(&steps) && slow == [steps - 1], "{steps} {slow:?}");
    }
}

//! When to record. The gate is a pure state machine: it is told what happens and when, and says whether it is open.

use std::str::FromStr;

use gpu_prof_strings::{text, units};
use serde::{Deserialize, Serialize};

use crate::Nanos;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    #[default]
    Launch,
    ProfilerApi,
    /// By `gpu-prof start` and `stop`.
    Manual,
    /// `NAME` in any domain, or `NAME@DOMAIN`.
    Range(String),
}

impl FromStr for Start {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        match value.trim() {
            "launch" => Ok(Start::Launch),
            "profiler-api" => Ok(Start::ProfilerApi),
            "manual" => Ok(Start::Manual),
            _ => match value.strip_prefix("range:") {
                Some("") => Err("`range:` needs the range's name, as in `range:step`".to_owned()),
                Some(name) => Ok(Start::Range(name.to_owned())),
                None => Err(text::unknown("way to start", value, &["launch", "profiler-api", "manual", "range:NAME"])),
            },
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WindowPlan {
    pub start: Start,
    /// Instances of the range to pass over.
    pub skip: u64,
    /// Instances of the range to record.
    pub count: Option<u64>,
    /// Nothing opens a window this soon after the launch.
    pub delay: Nanos,
    /// Nothing is recorded this long after the first window opened, or with `every` after each.
    pub duration: Option<Nanos>,
    /// A window opens at each multiple of this on the wall clock, so that all ranks have the same ones.
    #[serde(default)]
    pub every: Option<Nanos>,
}

/// Whether `text` is the range's `NAME`, `NAME@DOMAIN` or `DOMAIN:NAME`.
#[inline]
pub fn names_range(text: &str, domain: &[u8], name: &[u8]) -> bool {
    let after = |first: &[u8], sign: &[u8]| text.as_bytes().strip_prefix(first)?.strip_prefix(sign);
    text.as_bytes() == name || after(name, b"@") == Some(domain) || after(domain, b":") == Some(name)
}

impl WindowPlan {
    pub fn is_trigger(&self, domain: &[u8], name: &[u8]) -> bool {
        matches!(&self.start, Start::Range(wanted) if names_range(wanted, domain, name))
    }

    /// Completes "recording was to start ...", unless the whole run is recorded.
    pub fn describe(&self) -> Option<String> {
        if *self == WindowPlan::default() {
            return None;
        }
        let mut words = match &self.start {
            Start::Launch if let Some(every) = self.every => {
                format!("at each multiple of {} on the wall clock", units::duration(every as f64))
            }
            Start::Launch => "with the program".to_owned(),
            Start::ProfilerApi => "when the program calls the profiler API's start".to_owned(),
            Start::Manual => "with `gpu-prof start`".to_owned(),
            Start::Range(name) => format!("at instance {} of the range \"{name}\"", self.skip.saturating_add(1)),
        };
        if self.delay > 0 {
            words += &format!(", after a delay of {}", units::duration(self.delay as f64));
        }
        if let Some(duration) = self.duration {
            words += &format!(", and last {}", units::duration(duration as f64));
        }
        Some(words)
    }
}

#[derive(Debug)]
pub struct Gate {
    plan: WindowPlan,
    now: Nanos,
    armed_at: Nanos,
    first_opened: Option<Nanos>,
    /// The wall clock less the gate's own.
    wall_offset: Nanos,
    profiler_on: bool,
    is_paused: bool,
    /// What `gpu-prof start` has asked for is open before this.
    asked_until: Nanos,
    triggers_seen: u64,
    triggers_open: u64,
}

impl Gate {
    pub fn new(plan: WindowPlan, launched: Nanos, wall_offset: Nanos) -> Self {
        let armed_at = launched.saturating_add(plan.delay);
        // All the processes of a program share one timed window, however late they start.
        let first_opened = (plan.start == Start::Launch).then_some(armed_at);
        Gate {
            plan,
            now: launched,
            armed_at,
            first_opened,
            wall_offset,
            profiler_on: false,
            is_paused: false,
            asked_until: Nanos::MIN,
            triggers_seen: 0,
            triggers_open: 0,
        }
    }

    /// Moves the gate's time forward, never back, and tells whether it is open then.
    pub fn is_open_at(&mut self, time: Nanos) -> bool {
        self.now = self.now.max(time);
        let wanted = match self.plan.start {
            Start::Launch => true,
            Start::ProfilerApi => self.profiler_on,
            Start::Manual => self.now < self.asked_until,
            Start::Range(_) => self.triggers_open > 0,
        };
        if !wanted || self.is_paused || self.now < self.armed_at {
            return false;
        }
        self.first_opened.get_or_insert(self.now);
        self.closes_at().is_none_or(|deadline| self.now < deadline)
    }

    /// The next time at which the gate may change with nothing else happening.
    pub fn next_deadline(&self) -> Option<Nanos> {
        let asked = Some(self.asked_until).filter(|&until| until < Nanos::MAX);
        let next_period = self.period_start().zip(self.plan.every).map(|(start, every)| start.saturating_add(every));
        [Some(self.armed_at), self.closes_at(), asked, next_period]
            .into_iter()
            .flatten()
            .filter(|&deadline| deadline > self.now)
            .min()
    }

    pub fn ask_until(&mut self, time: Nanos) {
        self.asked_until = time;
    }

    pub fn profiler_api(&mut self, on: bool) {
        self.profiler_on = on;
        self.is_paused &= !on;
    }

    /// Unlike the profiler API's stop, a pause holds under every way to start. To resume is that API's start.
    pub fn pause(&mut self, paused: bool) {
        (self.is_paused, self.profiler_on) = (paused, !paused);
    }

    /// An instance of the trigger range began. If it is one to record, its end must be told to [`Self::trigger_ended`].
    pub fn trigger_began(&mut self, time: Nanos) -> bool {
        if time < self.armed_at {
            return false;
        }
        self.triggers_seen += 1;
        let chosen = self.triggers_seen > self.plan.skip
            && self.plan.count.is_none_or(|count| self.triggers_seen - self.plan.skip <= count);
        self.triggers_open += u64::from(chosen);
        chosen
    }

    pub fn trigger_ended(&mut self) {
        self.triggers_open = self.triggers_open.saturating_sub(1);
    }

    fn closes_at(&self) -> Option<Nanos> {
        Some(self.period_start().or(self.first_opened)?.saturating_add(self.plan.duration?))
    }

    fn period_start(&self) -> Option<Nanos> {
        Some(self.now - self.now.wrapping_add(self.wall_offset).checked_rem_euclid(self.plan.every?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delay_and_duration_count_from_the_launch() {
        let mut gate = Gate::new(WindowPlan { delay: 10, duration: Some(5), ..Default::default() }, 100, 0);
        assert_eq!(gate.next_deadline(), Some(110));
        assert_eq!([109, 112].map(|time| gate.is_open_at(time)), [false, true]);
        assert_eq!(gate.next_deadline(), Some(115));
        assert_eq!([115, 112].map(|time| gate.is_open_at(time)), [false, false]);
        assert_eq!(gate.next_deadline(), None);
    }

    #[test]
    fn processes_with_other_clocks_and_starts_have_the_same_periodic_windows() {
        let plan = WindowPlan { every: Some(60), duration: Some(5), ..Default::default() };
        for (launched, offset) in [(7, 1000), (512, 503)] {
            let mut gate = Gate::new(plan.clone(), launched, offset);
            let edges = std::iter::from_fn(|| gate.next_deadline().map(|time| (time + offset, gate.is_open_at(time))));
            assert_eq!(Vec::from_iter(edges.take(4)), [(1020, true), (1025, false), (1080, true), (1085, false)]);
        }
    }

    #[test]
    fn skip_and_count_choose_instances() {
        let plan = WindowPlan { start: Start::Range("step".into()), skip: 1, count: Some(2), ..Default::default() };
        let mut gate = Gate::new(plan, 0, 0);
        let recorded = [1, 2, 3, 4].map(|time| {
            let chosen = gate.trigger_began(time);
            let open = gate.is_open_at(time);
            if chosen {
                gate.trigger_ended();
            }
            assert!(!gate.is_open_at(time));
            open
        });
        assert_eq!(recorded, [false, true, true, false]);
    }

    #[test]
    fn duration_counts_from_the_first_profiler_start() {
        let mut gate =
            Gate::new(WindowPlan { start: Start::ProfilerApi, duration: Some(5), ..Default::default() }, 0, 0);
        assert!(!gate.is_open_at(50));
        gate.profiler_api(true);
        assert_eq!([60, 64, 65].map(|time| gate.is_open_at(time)), [true, true, false]);
    }

    #[test]
    fn a_trigger_may_name_its_domain() {
        let plan = WindowPlan { start: "range:step@train".parse().unwrap(), ..Default::default() };
        assert!(plan.is_trigger(b"train", b"step") && plan.is_trigger(b"", b"step@train"));
        assert!(!plan.is_trigger(b"eval", b"step") && !plan.is_trigger(b"train", b"ste"));
    }
}

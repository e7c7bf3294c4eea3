//! Reads the runs of both sides, without their start-up where all have steps.

use std::io;

use gpu_prof_core::{Health, Kinds};
use gpu_prof_trace::Trace;

use super::profile::Profile;
use super::steps::RunSteps;

pub struct Side {
    /// Of all its runs together.
    pub profile: Profile,
    /// For each run, if every run of both sides has steps.
    pub steps: Vec<RunSteps>,
    pub health: Vec<Health>,
    pub lacks_startup: bool,
}

/// `per` names the range that is a step.
pub fn read(sides: [&[Trace]; 2], per: Option<&str>) -> io::Result<[Side; 2]> {
    let find = |trace: &Trace| per.map_or_else(|| trace.steps(), |range| trace.steps_by(Some(range)).map(Into::into));
    let runs = || sides.into_iter().flatten();
    let found = runs().map(find).collect::<io::Result<Vec<_>>>()?;
    let steps = runs().zip(&found).map(|(trace, own)| RunSteps::of(own, trace.selection()));
    let mut steps = steps.collect::<Option<Vec<_>>>().unwrap_or_default();

    // Counters are measured in the first steps.
    let mut lacks_startup = !steps.is_empty() && runs().all(|trace| trace.count(Kinds::MEASUREMENTS) == 0);
    let read = |lacks_startup| {
        let read = |(trace, steps): (&Trace, &std::sync::Arc<_>)| match lacks_startup {
            true => Profile::of(&trace.without_startup(steps)?),
            false => Profile::of(trace),
        };
        runs().zip(&found).map(read).collect::<io::Result<Vec<_>>>()
    };
    let mut profiles = read(lacks_startup)?;
    // The filters may choose nothing but start-up.
    if lacks_startup && profiles.iter().any(|(profile, _)| !profile.has_gpu_work()) {
        lacks_startup = false;
        profiles = read(lacks_startup)?;
    }
    Ok(sides.map(|runs| {
        let (profiles, health): (Vec<_>, _) = profiles.drain(..runs.len()).unzip();
        let profile = profiles.into_iter().reduce(Profile::merged).unwrap_or_default();
        Side { profile, steps: steps.drain(..runs.len().min(steps.len())).collect(), health, lacks_startup }
    }))
}

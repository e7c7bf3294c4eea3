//! A GPU that works below its clock.

use gpu_prof_core::{Nanos, ThrottleReason};
use gpu_prof_strings::units;

use super::{Candidate, Facts, percent};
use crate::explain::{FindingKind, InstanceKind};

impl Facts<'_> {
    pub fn throttling(&self) -> Option<Candidate> {
        let own = self.accounts.throttling.as_ref()?;
        let measured = self.found.and_then(|found| own.share_lost(self.gpu, found));
        let saving = (own.most_lost as f64 * measured.unwrap_or(1.0)) as Nanos;
        let [throttled, full] = [own.megahertz, own.unthrottled_megahertz].map(|own| units::number(own.round()));
        let evidence = format!(
            "For {} of the time that it ran kernels, its clock was held at {throttled} MHz on average, against {}. {}",
            percent(own.share),
            if own.is_rated {
                format!("the {full} MHz that it is rated at")
            } else {
                format!("{full} MHz unthrottled")
            },
            match measured {
                Some(_) => "The saving is measured against the steps at the full clock.",
                None =>
                    "The saving is an upper bound, since kernels that wait for memory lose less than the clock does.",
            }
        );
        let title = format!("The GPU is throttled {}", cause(own.reason));
        let candidate = Candidate::new(FindingKind::Throttling, saving, title, evidence, self.against_throttling());
        // A GPU that is used well is often at its power limit, and that can seldom be raised.
        Some(Candidate {
            weight: if own.reason == ThrottleReason::PowerLimit { saving / 4 } else { saving },
            instance: self.during(InstanceKind::Interval, own.worst),
            ..candidate
        })
    }

    pub fn while_throttled(&self) -> String {
        let cause = self.accounts.throttling.as_ref().map_or("", |own| cause(own.reason));
        format!("in kernels, while the GPU was throttled {cause}")
    }

    pub fn against_throttling(&self) -> String {
        let is_amd = self.gpu.device.architecture.starts_with("gfx");
        let remedy = self.accounts.throttling.as_ref().map_or("", |own| match own.reason {
            ThrottleReason::PowerLimit if is_amd => {
                "If `amd-smi static --limit` shows a limit below the highest, have it raised. Otherwise the GPU does all \
                 that its power allows, and only less work or a lower precision helps."
            }
            ThrottleReason::PowerLimit => {
                "If `nvidia-smi -q -d POWER` shows a limit below the highest, have it raised with `nvidia-smi -pl`. Otherwise \
                 the GPU does all that its power allows, and only less work or a lower precision helps."
            }
            ThrottleReason::ClockSetting => {
                "Unless the clocks are meant to be fixed, have them reset with `nvidia-smi -rgc`, or raised with `nvidia-smi -ac`."
            }
            ThrottleReason::Temperature => {
                "Have its fans and its airflow checked, or move the job to another GPU. `gpu-prof view` shows its temperature."
            }
            ThrottleReason::PowerBrake | ThrottleReason::Hardware => {
                "Have the machine's power supplies, cables and cooling checked, or move the job to another machine."
            }
        });
        remedy.to_owned()
    }
}

pub fn cause(reason: ThrottleReason) -> &'static str {
    match reason {
        ThrottleReason::ClockSetting => "by a setting of its clocks",
        ThrottleReason::PowerLimit => "by its power limit",
        ThrottleReason::Temperature => "because it is too hot",
        ThrottleReason::PowerBrake => "by the machine's power supply",
        ThrottleReason::Hardware => "by its hardware, for heat or power",
    }
}

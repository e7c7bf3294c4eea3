//! A report as it is asked for: `kernels`, or `cuda_gpu_trace:base:nvtx-name`.

use std::str::FromStr;

use gpu_prof_core::{Kinds, NameForm};
use gpu_prof_strings::text;

use crate::context::{Build, Needs};
use crate::reports::Report;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub report: &'static Report,
    pub(crate) form: NameForm,
    pub(crate) names_ranges: bool,
    pub(crate) by_shape: bool,
    pub(crate) has_whole_stacks: bool,
    pub(crate) is_after_startup: bool,
}

impl Request {
    pub fn plain(report: &'static Report) -> Request {
        Request {
            report,
            form: NameForm::default(),
            names_ranges: false,
            by_shape: false,
            has_whole_stacks: false,
            is_after_startup: false,
        }
    }

    /// With nsys's name for the report, and its options.
    pub fn name(&self) -> String {
        let form = match self.form {
            NameForm::Demangled => "",
            NameForm::Base => ":base",
            NameForm::Mangled => ":mangled",
        };
        let [range, shapes, all, steps] = [
            (self.names_ranges, ":nvtx-name"),
            (self.by_shape, ":shapes"),
            (self.has_whole_stacks, ":all"),
            (self.is_after_startup, ":after-startup"),
        ]
        .map(|(has, own)| if has { own } else { "" });
        format!("{}{form}{range}{shapes}{all}{steps}", self.report.name)
    }

    /// The kinds of event that those reports are made from.
    pub fn kinds_for(requests: &[Request]) -> Kinds {
        let needs = Request::needs_of(requests);
        if needs.explanation() {
            return Kinds::ALL;
        }
        // Imports read their stacks along with the samples, and nsys has them on its calls.
        let of_memory = Kinds::ALLOCATIONS.and(Kinds::STACK_SAMPLES).and(Kinds::CALLS);
        let more = [(needs.operators, Kinds::OPERATORS), (needs.memory, of_memory)];
        more.into_iter().filter(|own| own.0).fold(needs.kinds(), |all, own| all.and(own.1))
    }

    /// Whether one of them lists each operation of the GPU, with all that is known of it.
    pub fn any_lists_work(requests: &[Request]) -> bool {
        let needs = Request::needs_of(requests);
        needs.explanation() || needs.nodes || needs.listed.includes_any(Kinds::GPU_WORK)
    }

    pub(crate) fn needs_of(requests: &[Request]) -> Needs {
        requests.iter().map(Request::needs).fold(Needs::NOTHING, Needs::and)
    }

    pub(crate) fn needs(&self) -> Needs {
        self.report.needs.and(if self.names_ranges { Needs::LAUNCHES_AND_RANGES } else { Needs::NOTHING })
    }

    pub(crate) fn build(&self) -> Build {
        self.report.build_with_ranges.filter(|_| self.names_ranges).unwrap_or(self.report.build)
    }
}

impl FromStr for Request {
    type Err = String;

    fn from_str(text: &str) -> Result<Request, String> {
        let mut words = text.split(':').map(str::trim);
        let name = words.next().unwrap_or_default();
        let Some(report) = Report::ALL.iter().find(|report| [report.name, report.short_name].contains(&name)) else {
            let mut names: Vec<_> = Report::ALL.iter().flat_map(|report| [report.short_name, report.name]).collect();
            names.dedup();
            return Err(text::unknown("report", name, &names));
        };
        let mut request = Request::plain(report);
        for option in words {
            match option {
                _ if report.options.is_empty() => return Err(format!("the report `{name}` takes no options")),
                _ if !report.options.contains(&option) => {
                    return Err(text::unknown(&format!("option of {name}"), option, report.options));
                }
                "nvtx-name" => request.names_ranges = true,
                "shapes" => request.by_shape = true,
                "all" => request.has_whole_stacks = true,
                "after-startup" => request.is_after_startup = true,
                // Given both, nsys takes the base name.
                "mangled" if request.form != NameForm::Base => request.form = NameForm::Mangled,
                _ => request.form = NameForm::Base,
            }
        }
        Ok(request)
    }
}

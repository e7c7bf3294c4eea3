//! A run's description as the JSON that crosses the ABI. Its names cross as a table.

use gpu_prof_core::{Losses, NameId, Names, Nanos, Problem, Process, Program, Run, Spelling};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    programs: Vec<Program>,
    processes: Vec<Process>,
    /// These two have an entry for each process.
    losses: Vec<Losses>,
    process_problems: Vec<Vec<Problem>>,
    problems: Vec<Problem>,
    spellings: Vec<(NameId, Spelling)>,
}

impl Description {
    pub fn of(run: &Run) -> Description {
        Description {
            programs: run.programs.clone(),
            processes: run.processes.clone(),
            losses: run.processes.iter().map(|process| process.losses.clone()).collect(),
            process_problems: run.processes.iter().map(|process| process.problems.clone()).collect(),
            problems: run.problems.clone(),
            spellings: run.names.spellings().collect(),
        }
    }

    pub fn into_run(self, mut names: Names, wall_origin: Nanos) -> Run {
        self.spellings.into_iter().for_each(|(kernel, spelling)| _ = names.spell(kernel, spelling));
        let described = self.processes.into_iter().zip(self.losses).zip(self.process_problems);
        let processes =
            described.map(|((process, losses), problems)| Process { losses, problems, ..process }).collect();
        Run { wall_origin, programs: self.programs, processes, names, problems: self.problems }
    }
}

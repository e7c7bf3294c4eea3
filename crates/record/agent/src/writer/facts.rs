//! What the part has said that still holds, for each new segment to say again.

use gpu_prof_core::{CommState, Hang, LabelTarget, Nanos};
use gpu_prof_recording::{Meta, WindowEdge};
use rustc_hash::FxHashMap;

/// A server may start and name a thread for each request.
const MOST_LABELS: usize = 1 << 14;
const MOST_HANGS: usize = 4;

#[derive(Default)]
pub struct Facts {
    /// Of each, a process has a limited number.
    lasting: Vec<Meta>,
    /// The newer first. When that is full, the older is forgotten.
    labels: [FxHashMap<LabelTarget, Meta>; 2],
    hangs: Vec<Hang>,
    comm_state: CommState,
    is_in_window: bool,
}

impl Facts {
    pub fn note(&mut self, fact: &Meta) {
        match fact {
            Meta::Window(edge) => self.is_in_window = edge.open,
            Meta::Label(label) => {
                if self.labels[0].len() == MOST_LABELS {
                    self.labels[1] = std::mem::take(&mut self.labels[0]);
                }
                self.labels[0].insert(label.target, fact.clone());
            }
            Meta::Tracer(_) | Meta::Device(_) | Meta::Counters { .. } | Meta::Problem(_) | Meta::SourceFile { .. } => {
                self.lasting.retain(|known| known != fact);
                self.lasting.push(fact.clone());
            }
            Meta::CommState(state) => self.comm_state.clone_from(state),
            Meta::Hang(hang) => {
                self.hangs.retain(|known| known.start != hang.start);
                self.hangs.drain(..self.hangs.len().saturating_sub(MOST_HANGS - 1));
                self.hangs.push(hang.clone());
            }
            _ => {}
        }
    }

    pub fn has_gpu(&self) -> bool {
        self.lasting.iter().any(|fact| matches!(fact, Meta::Tracer(_)))
    }

    pub fn waits_for_ranks(&self) -> bool {
        self.comm_state.communicators.iter().any(|own| !own.operations.is_empty())
    }

    pub fn restated(&self, time: Nanos) -> Vec<Meta> {
        let window = self.is_in_window.then_some(Meta::Window(WindowEdge { time, open: true }));
        self.lasting
            .iter()
            .chain(self.labels.iter().rev().flat_map(|own| own.values()))
            .cloned()
            .chain(self.hangs.iter().cloned().map(Meta::Hang))
            .chain((!self.comm_state.communicators.is_empty()).then(|| Meta::CommState(self.comm_state.clone())))
            .chain(window)
            .collect()
    }
}

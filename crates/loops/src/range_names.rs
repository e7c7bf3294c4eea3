//! Which ranges are steps, as far as their names tell.

const STEP_WORDS: [&str; 4] = ["step", "iter", "iteration", "batch"];
/// `optimizer.step` and `load_batch` are parts of a step.
const PART_WORDS: [&str; 10] = ["optim", "sched", "load", "data", "next", "fetch", "copy", "prepar", "transfer", "::"];

/// Who names steps, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    Program,
    Profiler,
    /// vLLM or SGLang, or the user on our command line.
    Authority,
}

pub struct Role {
    pub author: Author,
    /// What the names of one kind of step have in common.
    pub label: String,
}

/// `None` for a range that is no step.
pub fn role_of(name: &str) -> Option<Role> {
    let role = |author, label: &str| Some(Role { author, label: label.to_owned() });
    let requests = |phase: &str| name.split_once(phase).map(|(_, count)| !count.starts_with('0'));
    if let Some(requests) = requests("_context_").zip(requests("_generation_")).filter(|_| name.starts_with("execute_"))
    {
        let label = if requests == (true, true) {
            "mixed"
        } else if requests.0 {
            "prefill"
        } else {
            "decode"
        };
        return role(Author::Authority, label);
    }
    if let Some(mode) = name.strip_prefix("step[").and_then(|rest| rest.split([' ', ']']).next())
        && mode.starts_with(|c: char| c.is_ascii_uppercase())
    {
        return role(Author::Authority, &if mode == "EXTEND" { "prefill".to_owned() } else { mode.to_lowercase() });
    }
    if name.starts_with("ProfilerStep#") {
        return role(Author::Profiler, "ProfilerStep");
    }
    let lower = name.to_lowercase();
    let words = Vec::from_iter(lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()));
    let is_step = STEP_WORDS.iter().any(|own| words.last().is_some_and(|last| last.ends_with(own)));
    // `get` only at the start of a word, or `target_step` would have it.
    let is_part =
        PART_WORDS.iter().any(|word| lower.contains(word)) || words.iter().any(|word| word.starts_with("get"));
    role(Author::Program, &words.join(" ")).filter(|_| is_step && !is_part)
}

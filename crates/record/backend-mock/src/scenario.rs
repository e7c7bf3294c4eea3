//! Reads scenario files: one step a line.

use std::collections::{BTreeMap, VecDeque};
use std::str::FromStr;

use gpu_prof_core::{BACKWARD, CopyKind, Frame, Kernel, MODULE_PREFIX, MemoryPool, Nanos, Queue, ThreadState};
use gpu_prof_strings::{text, units};

use crate::lines::{self, Lines};
use crate::memory::{Capacity, Request};

const STEPS: [&str; 25] = [
    "kernel",
    "copy",
    "memset",
    "collective",
    "alloc",
    "free",
    "memory",
    "sync",
    "cpu",
    "gc",
    "gil",
    "load",
    "at",
    "call",
    "module",
    "backward",
    "mark",
    "drop",
    "range",
    "repeat",
    "graph",
    "profile",
    "run",
    "rank",
    "end",
];
const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Work(Work),
    Allocate(Request),
    Free(String),
    Memory(Capacity),
    Sync,
    Host {
        time: Nanos,
        state: ThreadState,
        /// The stack of the thread that has the GIL, or empty.
        holder: String,
    },
    /// The next call takes this much longer.
    LoadModule(Nanos),
    /// That of the steps from here on.
    Stack(String),
    Mark(String),
    Drop(u64),
    Range(String, Vec<Step>),
    Repeat(u64, Vec<Step>),
    Graph(Vec<Work>),
    Profile(Vec<Step>),
    /// Played only in this run of the program, counted from 1.
    Run(usize, Vec<Step>),
    /// Played only by these ranks.
    Rank(Vec<u32>, Vec<Step>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub operation: Operation,
    /// `None` never finishes.
    pub duration: Option<Nanos>,
    /// Each instance takes up to this much longer.
    pub jitter: Nanos,
    pub queue: Queue,
    /// What a kernel's native counters come to.
    pub counters: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Kernel(String, Kernel),
    Copy(CopyKind, u64),
    Memset(u64),
    Collective { name: String, bytes: u64, communicator: String, ranks: Option<u32> },
}

#[derive(Debug, PartialEq)]
pub struct Error {
    pub line: usize,
    pub message: String,
}

pub fn parse(source: &str) -> Result<Vec<Step>, Error> {
    block(&mut source.lines().zip(1..), None, 0, &Lines::default())
}

/// The steps up to the `end` of the block that began on line `opened`, or up to the end of the file.
fn block(
    lines: &mut dyn Iterator<Item = (&str, usize)>,
    opened: Option<usize>,
    depth: usize,
    outer: &Lines,
) -> Result<Vec<Step>, Error> {
    let (mut steps, mut here) = (Vec::new(), outer.clone());
    while let Some((source, line)) = lines.next() {
        let wrong = |message: String| Error { line, message };
        let mut words = Words(shlex::split(source).ok_or_else(|| wrong("a quote is not closed".into()))?.into());
        let Some(keyword) = words.0.pop_front() else { continue };
        if depth > DEEPEST {
            return Err(wrong(format!("blocks are nested more than {DEEPEST} deep")));
        }
        if let Some(inner) = inner_lines(&keyword, &mut words, &here).map_err(wrong)? {
            words.finish().map_err(wrong)?;
            steps.push(Step::Stack(inner.stack()));
            if keyword == "at" {
                here = inner;
            } else {
                steps.extend(block(lines, Some(line), depth + 1, &inner)?);
                steps.push(Step::Stack(here.stack()));
            }
            continue;
        }
        let mut body = || block(lines, Some(line), depth + 1, &here);
        let step = match keyword.as_str() {
            "end" if opened.is_some() => {
                steps.extend((here != *outer).then(|| Step::Stack(outer.stack())));
                return words.finish().map(|()| steps).map_err(wrong);
            }
            "end" => return Err(wrong("this `end` closes nothing".into())),
            "range" => Step::Range(words.next("a name").map_err(wrong)?, body()?),
            "repeat" => Step::Repeat(words.next("a count").and_then(|count| number(&count)).map_err(wrong)?, body()?),
            "run" => Step::Run(words.next("a number").and_then(|run| number(&run)).map_err(wrong)?, body()?),
            "rank" => {
                let ranks = words.next("a list of ranks").and_then(|list| list.split(',').map(number).collect());
                Step::Rank(ranks.map_err(wrong)?, body()?)
            }
            "profile" => Step::Profile(body()?),
            "graph" => {
                let only_work = |step| if let Step::Work(work) = step { Some(work) } else { None };
                let nodes: Option<_> = body()?.into_iter().map(only_work).collect();
                Step::Graph(
                    nodes.ok_or_else(|| wrong("a graph holds only kernel, copy, memset and collective".into()))?,
                )
            }
            _ => simple_step(&keyword, &mut words).map_err(wrong)?,
        };
        words.finish().map_err(wrong)?;
        steps.push(step);
    }
    opened.map_or(Ok(steps), |line| Err(Error { line, message: "this block has no `end`".into() }))
}

/// `None` if the step says nothing of lines.
fn inner_lines(keyword: &str, words: &mut Words, here: &Lines) -> Result<Option<Lines>, String> {
    Ok(Some(match keyword {
        "at" => here.at(words.frame()?),
        "call" => here.call(words.frame()?),
        "module" => here.label(Frame::label(&format!("{MODULE_PREFIX}{}", words.next("a module's path")?))),
        "backward" => here.label(BACKWARD),
        _ => return Ok(None),
    }))
}

fn host_step(state: ThreadState, words: &mut Words) -> Result<Step, String> {
    let (time, mut holder) = (units::parse_duration(&words.next("a time")?)?, String::new());
    while state == ThreadState::WaitingForGil && (holder.is_empty() || !words.0.is_empty()) {
        holder += &words.frame()?;
    }
    Ok(Step::Host { time, state, holder })
}

fn simple_step(keyword: &str, words: &mut Words) -> Result<Step, String> {
    let operation = match keyword {
        "sync" => return Ok(Step::Sync),
        "cpu" => return host_step(ThreadState::Running, words),
        "gc" => return host_step(ThreadState::CollectingGarbage, words),
        "gil" => return host_step(ThreadState::WaitingForGil, words),
        "load" => return units::parse_duration(&words.next("a time")?).map(Step::LoadModule),
        "alloc" => return request(words).map(Step::Allocate),
        "free" => return words.next("a name").map(Step::Free),
        "memory" => return capacity(words).map(Step::Memory),
        "mark" => return words.next("a name").map(Step::Mark),
        "drop" => return number(&words.next("a count")?).map(Step::Drop),
        "kernel" => {
            Operation::Kernel(words.next("a name")?, Kernel { grid: [1; 3], block: [1; 3], ..Kernel::default() })
        }
        "copy" => Operation::Copy(direction(&words.next("a direction")?)?, units::parse_bytes(&words.next("a size")?)?),
        "memset" => Operation::Memset(units::parse_bytes(&words.next("a size")?)?),
        "collective" => Operation::Collective {
            name: words.next("a name")?,
            bytes: units::parse_bytes(&words.next("a size")?)?,
            communicator: "world".to_owned(),
            ranks: None,
        },
        _ => return Err(text::unknown("step", keyword, &STEPS)),
    };
    let duration = Some(words.next("a time, or `forever`")?).filter(|time| time != "forever");
    let duration = duration.map(|time| units::parse_duration(&time)).transpose()?;
    let queue = Queue { device: 0, context: 1, stream: 7, green_context: 0 };
    let mut work = Work { operation, duration, jitter: 0, queue, counters: BTreeMap::new() };
    for option in words.0.drain(..) {
        set_option(&mut work, &option)?;
    }
    Ok(Step::Work(work))
}

fn split(option: &str) -> Result<(&str, &str), String> {
    option.split_once('=').ok_or_else(|| format!("`{option}` is no option; write it as in stream=2"))
}

fn request(words: &mut Words) -> Result<Request, String> {
    let (name, bytes) = (words.next("a name")?, units::parse_bytes(&words.next("a size")?)?);
    let mut own =
        Request { name, bytes, device: 0, pool: MemoryPool::Device, library: String::new(), is_caught: false };
    for option in words.0.drain(..) {
        match split(&option)? {
            ("device", value) => own.device = number::<u8>(value)?.into(),
            ("library", value) => value.clone_into(&mut own.library),
            ("pool", "device") => own.pool = MemoryPool::Device,
            ("pool", "torch") => own.pool = MemoryPool::Blocks,
            ("pool", "pinned") => own.pool = MemoryPool::Pinned,
            ("pool", "managed") => own.pool = MemoryPool::Managed,
            ("pool", value) => return Err(text::unknown("pool", value, &["device", "torch", "pinned", "managed"])),
            ("failure", value @ ("caught" | "fatal")) => own.is_caught = value == "caught",
            ("failure", value) => return Err(text::unknown("kind of failure", value, &["caught", "fatal"])),
            (key, _) => return Err(text::unknown("option", key, &["pool", "device", "library", "failure"])),
        }
    }
    Ok(Request { device: if own.pool == MemoryPool::Pinned { 0 } else { own.device }, ..own })
}

fn capacity(words: &mut Words) -> Result<Capacity, String> {
    let mut own = Capacity { size: Some(units::parse_bytes(&words.next("a size")?)?), ..Capacity::default() };
    for option in words.0.drain(..) {
        match split(&option)? {
            ("others", value) => own.others = units::parse_bytes(value)?,
            ("limit", value) => own.limit = Some(units::parse_bytes(value)?),
            (key, _) => return Err(text::unknown("option", key, &["others", "limit"])),
        }
    }
    Ok(own)
}

fn set_option(work: &mut Work, option: &str) -> Result<(), String> {
    const OPTIONS: [&str; 7] = ["stream", "device", "jitter", "grid", "block", "registers", "shared"];
    let (key, value) = split(option)?;
    match (key, &mut work.operation) {
        ("stream", _) => work.queue.stream = number(value)?,
        ("device", _) => {
            work.queue.device = number::<u8>(value)?.into();
            work.queue.context = work.queue.device + 1;
        }
        ("jitter", _) => work.jitter = units::parse_duration(value)?,
        ("grid", Operation::Kernel(_, kernel)) => kernel.grid = shape(value)?,
        ("block", Operation::Kernel(_, kernel)) => kernel.block = shape(value)?,
        ("registers", Operation::Kernel(_, kernel)) => kernel.registers_per_thread = Some(number(value)?),
        ("shared", Operation::Kernel(_, kernel)) => kernel.dynamic_shared_bytes = Some(number(value)?),
        ("communicator", Operation::Collective { communicator, .. }) => value.clone_into(communicator),
        ("ranks", Operation::Collective { ranks, .. }) => *ranks = Some(number(value)?),
        (_, Operation::Collective { .. }) => {
            return Err(text::unknown("option", key, &[&OPTIONS[..3], &["communicator", "ranks"]].concat()));
        }
        (_, Operation::Kernel(..)) if key.contains("__") => {
            work.counters.insert(key.to_owned(), value.parse().map_err(|_| format!("`{value}` is not a number"))?);
        }
        (_, Operation::Kernel(..)) => return Err(text::unknown("option", key, &OPTIONS)),
        _ => return Err(text::unknown("option", key, &OPTIONS[..3])),
    }
    Ok(())
}

fn direction(word: &str) -> Result<CopyKind, String> {
    match word {
        "h2d" => Ok(CopyKind::HostToDevice),
        "d2h" => Ok(CopyKind::DeviceToHost),
        "d2d" => Ok(CopyKind::DeviceToDevice),
        _ => Err(text::unknown("direction", word, &["h2d", "d2h", "d2d"])),
    }
}

fn shape(value: &str) -> Result<[u32; 3], String> {
    let mut sizes = value.splitn(3, 'x').map(number);
    let mut next = || sizes.next().unwrap_or(Ok(1));
    Ok([next()?, next()?, next()?])
}

fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse().map_err(|_| format!("`{word}` is not a whole number in range"))
}

struct Words(VecDeque<String>);

impl Words {
    fn next(&mut self, wanted: &str) -> Result<String, String> {
        self.0.pop_front().ok_or_else(|| format!("{wanted} is missing at the end of the line"))
    }

    fn frame(&mut self) -> Result<String, String> {
        lines::frame(&self.next("a FILE:LINE")?, &self.next("a function")?)
    }

    fn finish(&self) -> Result<(), String> {
        self.0
            .front()
            .map_or(Ok(()), |extra| Err(format!("`{extra}` is one word too many; quote a name that has spaces")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_nest_and_comments_are_passed_over() {
        let steps = parse("# note\r\nrepeat 2\r\n  range 'a b' # why\r\n    sync\r\n  end\r\nend\r\n").unwrap();
        assert_eq!(steps, [Step::Repeat(2, vec![Step::Range("a b".into(), vec![Step::Sync])])]);
    }

    #[test]
    fn errors_give_their_line() {
        for (source, line, hint) in [
            ("sync\nkernal a 1us", 2, "did you mean `kernel`"),
            ("sync\n\nrepeat 3\nsync", 3, "no `end`"),
            ("kernel a 5", 1, "a number and a unit"),
            ("memset 1MB 1us grid=4", 1, "unknown option `grid`"),
            ("mark two words", 1, "quote a name"),
            ("at train.py main", 1, "as in train.py:12"),
            ("sync\nat train.py:3", 2, "a function is missing"),
            ("call train.py:3 main\nsync", 1, "no `end`"),
            ("gil 5ms", 1, "a FILE:LINE is missing"),
            ("graph\nat train.py:3 main\nend", 1, "a graph holds only"),
        ] {
            let error = parse(source).unwrap_err();
            assert!(error.line == line && error.message.contains(hint), "{error:?}");
        }
    }
}

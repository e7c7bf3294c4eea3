//! An explanation, for a terminal.

use gpu_prof_analysis::{Bound, DeviceTime, Energy, Explanation, Extent, Finding, Roofline, ThreadPlace};
use gpu_prof_core::Nanos;
use gpu_prof_strings::{symbol, text, units};

/// Longer lines of prose are hard to read.
const WIDEST: usize = 110;
/// Smaller parts of the idle time are left to JSON.
const LEAST_IDLE_SHARE: f64 = 0.0005;
/// What comes before the words in a row of the time split.
const VALUES_WIDTH: usize = 19;
const MOST_ROOFLINES: usize = 20;
/// Of a hang. JSON has them all, and all their frames.
const MOST_THREADS: usize = 8;
const MOST_FRAMES: usize = 4;

/// With more devices, each has a row and not a block.
const MOST_BLOCKS: usize = 2;
/// With that many devices, two findings are told in full, or only one if there are more than this.
const FEW_FINDINGS: usize = 4;

/// The findings come last, where they stay on the screen, unless the devices are many or the run has crashed.
pub fn lines(explanation: &Explanation, columns: usize) -> Vec<String> {
    let (Explanation { devices, findings, .. }, columns) = (explanation, columns.min(WIDEST));
    let is_job = devices.len() > MOST_BLOCKS;
    let mut split = match is_job {
        true => vec![super::devices::table(devices, columns)],
        false => devices.iter().map(|own| device(own, columns)).collect(),
    };
    split.extend(explanation.rooflines.chunk_by(|a, b| a.device == b.device).map(|own| rooflines(own, columns)));

    let in_full = if findings.len() > FEW_FINDINGS { 1 } else { 2 };
    let told = |(number, own)| finding(number, own, devices.len() > 1, !is_job || number <= in_full, columns);
    let mut found = Vec::from_iter((1..).zip(findings).map(told));
    if is_job && found.len() > in_full {
        let mut rest = found.split_off(in_full).concat();
        rest.push("   `--format json` has these in full.".to_owned());
        found.push(rest);
    }
    found.extend(explanation.remark().map(|own| text::wrap(own, columns)));
    let has_crashed = findings.first().is_some_and(Finding::is_fatal);
    let crash = Vec::from_iter(found.drain(..usize::from(has_crashed)));
    let of_steps = Vec::from_iter(
        super::steps::sentences(explanation, true)
            .iter()
            .chain(&peak_memory(explanation))
            .chain(&explanation.energy.as_ref().map(energy))
            .flat_map(|own| text::wrap(own, columns)),
    );
    let [first, second] = if is_job { [found, split] } else { [split, found] };
    let notes = explanation.notes.iter().map(|note| text::wrap(note, columns));
    let blocks = crash.into_iter().chain([of_steps]).chain(first).chain(second).chain(notes);
    Vec::from_iter(blocks.filter(|block| !block.is_empty())).join(&String::new())
}

/// Of the device that has the highest.
pub fn peak_memory(explanation: &Explanation) -> Option<String> {
    let highest = explanation.memory.first().filter(|own| own.bytes > 0)?;
    let size = |bytes: u64| units::bytes(bytes as f64);
    let mut words = format!("Peak memory: {} in use", size(highest.bytes));
    words.extend(highest.size_bytes.map(|bytes| format!(" of {}", size(bytes))));
    words.extend((explanation.memory.len() > 1).then(|| format!(" on {}", highest.device)));
    words.extend(highest.reserved_bytes.map(|bytes| format!(", and {} reserved by PyTorch", size(bytes))));
    Some(words + ".")
}

fn energy(own: &Energy) -> String {
    let devices = if own.devices > 1 { format!(" on {} GPUs", own.devices) } else { String::new() };
    let per_step = own.joules_per_step.map(|joules| format!(", and {} for a typical step", units::energy(joules)));
    let watts = units::number(own.watts.round());
    format!("Energy: {}{devices}, at {watts} W{}.", units::energy(own.joules), per_step.unwrap_or_default())
}

fn finding(number: usize, finding: &Finding, names_device: bool, in_full: bool, columns: usize) -> Vec<String> {
    let is_placed = names_device && in_full && !finding.device.is_empty();
    let device = if is_placed { format!(" On {}.", finding.device) } else { String::new() };
    let mut block = hanging(&format!("{number}. "), &format!("{}{device}", headline(finding)), columns);
    if in_full {
        block.extend(hanging("   ", &finding.evidence, columns));
        block.extend(super::sources::lines(&finding.sources, columns));
        block.extend(finding.threads.iter().take(MOST_THREADS).flat_map(|own| thread(own, columns)));
        let lead = |at: usize| if at == 0 { "   Longest: " } else { "            " };
        block
            .extend(finding.gaps.iter().enumerate().flat_map(|(at, gap)| hanging(lead(at), &gap.to_string(), columns)));
        block.extend(hanging(&format!("   {} ", finding.remedy_label()), &finding.remedy, columns));
    } else {
        block.extend(
            finding.sources.first().map(|own| format!(" {}", super::sources::brief(own, columns.saturating_sub(1)))),
        );
    }
    block
}

/// Its innermost frame, and then the user's line and its callers.
fn thread(own: &ThreadPlace, columns: usize) -> Vec<String> {
    let frames =
        own.frames.iter().take(own.user_frame.min(1)).chain(own.frames.iter().skip(own.user_frame).take(MOST_FRAMES));
    let frames = frames.map(|frame| format!("         {}", text::printable(frame)));
    [text::fit(&format!("   The {} was at:", own.thread), columns)].into_iter().chain(frames).collect()
}

pub fn headline(finding: &Finding) -> String {
    finding.stake().map_or_else(|| format!("{}.", finding.title), |stake| format!("{}. {stake}", finding.title))
}

fn device(device: &DeviceTime, columns: usize) -> Vec<String> {
    let share = |nanos: Nanos| nanos as f64 / device.span_ns.max(1) as f64;
    let row =
        |nanos, what: &str| text::fit(&format!("{:6.1}% {:>9}  {what}", 100.0 * share(nanos), time(nanos)), columns);
    let extent = match device.extent {
        Extent::Work => "from its first work to its last",
        Extent::Range => "over the range and its work",
        Extent::Steps => "over the chosen steps",
        Extent::Times => "over the chosen times",
        Extent::Windows => "in the recorded windows",
    };
    let mut heading = format!("{}: {} {extent}", device.name, time(device.span_ns));
    let stages = [
        (device.startup_ns, "start-up"),
        (device.steady_ns, "steady state"),
        (device.slow_steps_ns, "slow steps"),
        (device.after_steps_ns, "after the last step"),
    ];
    if device.steady_ns < device.span_ns {
        let stages = stages.iter().filter(|own| own.0 > 0).map(|(nanos, what)| format!("{} {what}", time(*nanos)));
        heading += &format!(" ({})", Vec::from_iter(stages).join(", "));
    }
    let mut lines = text::wrap(&heading, columns);
    lines.extend([
        row(device.compute_ns, "compute"),
        row(device.exposed_communication_ns, "exposed communication"),
        row(device.exposed_copy_ns, "exposed copies"),
        row(device.idle_ns, "idle"),
    ]);
    for idle in device.idle.iter().filter(|idle| share(idle.ns) >= LEAST_IDLE_SHARE) {
        let mut what = format!("  {}", idle.label);
        if share(idle.ns - idle.steady_ns) >= LEAST_IDLE_SHARE {
            what += &format!(" ({} after start-up)", time(idle.steady_ns));
        }
        for (at, range) in idle.ranges.iter().filter(|range| 20 * range.ns >= idle.ns).enumerate() {
            let lead = if at == 0 { "; in" } else { "," };
            let longer = format!("{what}{lead} {} {}", text::fit(&range.name, 24), time(range.ns));
            if at > 0 && VALUES_WIDTH + text::width(&longer) > columns {
                break;
            }
            what = longer;
        }
        lines.push(row(idle.ns, &what));
    }
    let classes = super::steps::classes(&device.classes).map(|own| format!("In the steady state, its work is {own}."));
    lines.extend(classes.iter().flat_map(|own| text::wrap(own, columns)));
    lines
}

fn rooflines(all: &[Roofline], columns: usize) -> Vec<String> {
    let row =
        |cells: [&str; 5]| format!("{:>9} {:>9} {:>9} {:>10}  {}", cells[0], cells[1], cells[2], cells[3], cells[4]);
    let mut lines =
        vec![format!("Roofline of {}", all[0].device), row(["Total", "Bound by", "Of roof", "flop/B", "Kernel"])];
    for own in all.iter().take(MOST_ROOFLINES) {
        let bound = if own.bound == Bound::Memory { "memory" } else { "compute" };
        let (share, intensity) = (format!("{:.0}%", 100.0 * own.share), own.flop_per_byte.map(units::number));
        let name = symbol::shorten(&own.kernel, columns.saturating_sub(42).max(12));
        lines.push(row([&time(own.total_ns), bound, &share, &intensity.unwrap_or_default(), &name]));
    }
    lines.extend(
        (all.len() > MOST_ROOFLINES).then(|| format!("({} more in --format json)", all.len() - MOST_ROOFLINES)),
    );
    lines
}

fn hanging(lead: &str, words: &str, columns: usize) -> Vec<String> {
    let lines = text::wrap(words, columns.saturating_sub(lead.len())).into_iter().enumerate();
    lines.map(|(at, line)| format!("{:1$}{line}", if at == 0 { lead } else { "" }, lead.len())).collect()
}

fn time(nanos: Nanos) -> String {
    units::duration(nanos as f64)
}

//! A snapshot of a running job, as a screen or as plain text.

use std::collections::BTreeSet;
use std::time::Duration;

use gpu_prof_core::{Ending, GpuMetric, Nanos, SIMULATED_NOTICE};
use gpu_prof_live::{JobState, Rank, Snapshot, State, Traced};
use gpu_prof_strings::text::{self, counted, grouped};
use gpu_prof_strings::{symbol, units};
use gpu_prof_terminal::Screen;

/// Of a rank's lines, and of its kernels: what plain text has, and the least that is worth a place on a screen.
const USUAL_ROWS: usize = 5;
const FEWEST_ROWS: usize = 3;
const GAP: &str = "  ";

pub struct Row {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    Heading,
    Chosen,
}

impl From<String> for Row {
    fn from(text: String) -> Row {
        Row { text, style: Style::Plain }
    }
}

fn heading(text: String) -> Row {
    Row { text, style: Style::Heading }
}

/// With the lines and kernels of that rank, or else of all.
pub fn plain(snapshot: &Snapshot, rank: Option<u32>, columns: usize) -> Vec<String> {
    let shown = snapshot.ranks.iter().filter(|own| rank.is_none() || own.rank == rank);
    let details = shown.flat_map(|own| details(snapshot, own, USUAL_ROWS, columns));
    let rows = head(snapshot, columns).into_iter().chain(table(snapshot, columns)).chain(details);
    rows.map(|own| own.text).collect()
}

/// `chosen` is a place among the ranks, if the user has chosen one.
pub fn screen(
    snapshot: &Snapshot,
    chosen: Option<usize>,
    pause: Duration,
    Screen { columns, rows }: Screen,
) -> Vec<Row> {
    let (mut shown, mut table) = (head(snapshot, columns), table(snapshot, columns));
    let (count, room) = (snapshot.ranks.len(), rows.saturating_sub(shown.len() + 1));
    // With as many lines and kernels as there is room for.
    let fitted = |ranks: &[Rank], room: usize, fewest: usize| {
        let with = |most| Vec::from_iter(ranks.iter().flat_map(|own| details(snapshot, own, most, columns)));
        (fewest..=room / ranks.len().max(1)).map(with).take_while(|own| own.len() <= room).last()
    };
    let mut help = "q quits".to_owned();
    let of_all = chosen.is_none().then(|| fitted(&snapshot.ranks, room.saturating_sub(table.len()), USUAL_ROWS));
    match of_all.flatten() {
        _ if count == 0 => {}
        Some(all) => shown.extend(table.into_iter().chain(all)),
        None => {
            let place = chosen.unwrap_or(0);
            let one = &snapshot.ranks[place..=place];
            let least = details(snapshot, &one[0], FEWEST_ROWS, columns);
            // The table has two rows before its ranks, and on a small screen it comes first.
            let listed = count.min(room.saturating_sub(least.len() + 2).max(room / 3).max(1));
            let first = (place / listed * listed).min(count - listed);
            if count > 1 {
                table[2 + place].style = Style::Chosen;
                help += ". Up and Down choose a rank";
            }
            if listed < count {
                help += &format!(" (rows {}-{} of {count})", first + 1, first + listed);
            }
            table.truncate(2 + first + listed);
            table.drain(2..2 + first);
            let rest = fitted(one, room.saturating_sub(table.len()), 1).unwrap_or(least);
            shown.extend(table.into_iter().chain(rest));
        }
    }
    shown.resize_with(rows.saturating_sub(1).max(1), || String::new().into());
    shown.push(format!("{help}. Refreshed every {}.", age(pause.as_nanos() as Nanos)).into());
    shown
}

fn head(snapshot: &Snapshot, columns: usize) -> Vec<Row> {
    let (ranks, folder) = (&snapshot.ranks, snapshot.folder.to_string_lossy());
    let running = ranks.iter().filter(|own| !own.has_ended()).count();
    let noun = if ranks.iter().all(|own| own.rank.is_some()) { "rank" } else { "process" };
    let all = counted(ranks.len() as u64, noun);
    let state = match snapshot.job {
        JobState::NotStarted => "no program has started yet".to_owned(),
        JobState::Running if ranks.is_empty() => "the job is running, and has not begun to use a GPU".to_owned(),
        JobState::Running if running == ranks.len() => format!("{all} running"),
        JobState::Running => format!("{running} of {all} running"),
        JobState::Ended(ending) if ranks.is_empty() => format!("the job has ended, and used no GPU. It {ending}"),
        JobState::Ended(ending) => format!("the job has ended. It {ending}"),
    };
    let mut rows = Vec::from_iter(text::wrap(&format!("{folder}: {state}."), columns).into_iter().map(heading));
    let error = snapshot.error.as_ref().map(|own| format!("Some of the recording cannot be read: {own}."));
    let notes = snapshot.is_simulated().then(|| SIMULATED_NOTICE.to_owned()).into_iter().chain(error);
    rows.extend(notes.flat_map(|own| text::wrap(&own, columns)).map(Row::from));
    rows
}

fn state(state: State) -> String {
    match state {
        State::Running => "running".to_owned(),
        State::Idle => "idle".to_owned(),
        State::Hung => "HUNG".to_owned(),
        State::Ended(Ending::Exited { status }) => format!("exit {status}"),
        State::Ended(Ending::Signalled { signal }) => {
            signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned)
        }
        State::Ended(Ending::Vanished) => "killed".to_owned(),
        State::Ended(_) => "ended".to_owned(),
    }
}

fn age(time: Nanos) -> String {
    match (time + 500_000_000) / 1_000_000_000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", grouped(seconds as u64 / 3600)),
    }
}

fn time(nanos: Nanos) -> String {
    units::duration(nanos as f64)
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn size(bytes: Option<u64>) -> Option<String> {
    bytes.map(|own| units::bytes(own as f64))
}

fn reading(rank: &Rank, device: u32, sensor: GpuMetric) -> Option<String> {
    rank.gauges.sensor(device, sensor).map(|value| match sensor {
        GpuMetric::Utilization => format!("{value:.0}%"),
        GpuMetric::MemoryUsed => units::bytes(value),
        GpuMetric::Temperature => format!("{value:.0} C"),
        _ => format!("{value:.0} {}", sensor.counter().unit),
    })
}

/// The one that its row is about.
fn busiest_device(rank: &Rank) -> u32 {
    let busy = |device| rank.traced.as_ref().and_then(|own| own.busy.get(&device)).map(|own| (own * 1e6) as u64);
    rank.devices().into_iter().rev().max_by_key(|&own| (busy(own), rank.gauges.allocated(own))).unwrap_or(0)
}

/// A blank line, the header, and a row for each rank. A column that nothing is known of is left out.
fn table(snapshot: &Snapshot, room: usize) -> Vec<Row> {
    let ranks = Vec::from_iter(snapshot.ranks.iter().map(|own| (own, busiest_device(own))));
    let has_hosts = BTreeSet::from_iter(snapshot.ranks.iter().map(|own| &own.host)).len() > 1;
    let has_ranks = snapshot.ranks.iter().all(|own| own.rank.is_some());
    // The columns with the highest `spare` give way first.
    let column = |label: &str, spare: u8, cell: &dyn Fn(&Rank, u32) -> Option<String>| {
        let cells = Vec::from_iter(ranks.iter().map(|&(own, device)| cell(own, device)));
        let is_known = cells.iter().any(Option::is_some);
        let cells =
            Vec::from_iter([label.to_owned()].into_iter().chain(cells.into_iter().map(Option::unwrap_or_default)));
        is_known.then(|| (spare, cells.iter().map(|own| text::width(own)).max().unwrap_or(0), cells))
    };
    let sensor = |label, spare, sensor| column(label, spare, &|own, device| reading(own, device, sensor));
    let columns = [
        column("Rank", 0, &|own, _| own.rank.map(|rank| rank.to_string())),
        column("Host", 5, &|own, _| has_hosts.then(|| text::fit(&own.host, 16))),
        column("PID", if has_ranks { 10 } else { 0 }, &|own, _| Some(own.pid.to_string())),
        column("State", 0, &|own, _| Some(state(own.status.state))),
        column("Steps", 2, &|own, _| own.status.steps.map(grouped)),
        column("Step time", 0, &|own, _| own.status.step_time.map(time)),
        column("GPU busy", 0, &|own, device| own.busy(device).map(percent)),
        column("Age", 0, &|own, _| own.traced.as_ref().map(|traced| age(snapshot.age_of(traced)))),
        column("Allocated", 1, &|own, device| size(own.gauges.allocated(device))),
        sensor("GPU memory", 6, GpuMetric::MemoryUsed),
        sensor("Util", 3, GpuMetric::Utilization),
        sensor("Power", 4, GpuMetric::Power),
        sensor("Temp", 7, GpuMetric::Temperature),
        sensor("SM clock", 8, GpuMetric::SmClock),
        sensor("Memory clock", 11, GpuMetric::MemoryClock),
    ];
    let mut columns = Vec::from_iter(columns.into_iter().flatten());
    while columns.iter().map(|own| own.1 + GAP.len()).sum::<usize>() > room + GAP.len()
        && let Some(sparest) = (0..columns.len()).filter(|&at| columns[at].0 > 0).max_by_key(|&at| columns[at].0)
    {
        columns.remove(sparest);
    }
    let line = |at: usize| {
        let padded =
            |(_, width, cells): &(_, usize, Vec<String>)| " ".repeat(width - text::width(&cells[at])) + &cells[at];
        Vec::from_iter(columns.iter().map(padded)).join(GAP).trim_end().to_owned()
    };
    let header = (!ranks.is_empty()).then(|| [String::new().into(), heading(line(0))]);
    header.into_iter().flatten().chain((1..=ranks.len()).map(|at| line(at).into())).collect()
}

/// Its devices, and the first `most` of its lines and of its kernels.
fn details(snapshot: &Snapshot, rank: &Rank, most: usize, columns: usize) -> Vec<Row> {
    let interval = rank.traced.as_ref().map_or("no GPU work has been traced yet".to_owned(), |own| {
        format!("{} traced, until {} ago", time(own.span.duration()), age(snapshot.age_of(own)))
    });
    let title = text::capitalized(&rank.title);
    let title = format!("{title} on {}: {interval}", text::fit(&rank.host, 24));
    let mut rows = vec![String::new().into(), heading(title)];
    let devices = rank.devices().into_iter().filter_map(|own| device(rank, own));
    rows.extend(devices.flat_map(|own| text::wrap(&own, columns)).map(|own| own.replace('\u{a0}', " ").into()));
    rows.extend(rank.traced.iter().flat_map(|own| largest(own, most, columns)));
    rows
}

/// It may be broken only between its facts, which have no-break spaces.
fn device(rank: &Rank, device: u32) -> Option<String> {
    let (gauges, sensor) = (&rank.gauges, |sensor| reading(rank, device, sensor));
    let of_all = size(gauges.sizes.get(&device).copied()).map(|own| format!(" of {own}")).unwrap_or_default();
    let facts = [
        rank.busy(device).map(|own| format!("{} busy", percent(own))),
        size(gauges.allocated(device)).map(|own| format!("{own} allocated")),
        size(gauges.reserved(device)).map(|own| format!("{own} reserved")),
        sensor(GpuMetric::MemoryUsed).map(|own| format!("{own}{of_all} in use")),
        sensor(GpuMetric::Utilization).map(|own| format!("{own} utilization")),
        sensor(GpuMetric::Power),
        sensor(GpuMetric::Temperature),
        sensor(GpuMetric::SmClock).map(|own| format!("SM clock {own}")),
        sensor(GpuMetric::MemoryClock).map(|own| format!("memory clock {own}")),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten().map(|own| own.replace(' ', "\u{a0}")));
    (!facts.is_empty()).then(|| format!("GPU {device}: {}", facts.join(", ")))
}

fn largest(traced: &Traced, most: usize, columns: usize) -> Vec<Row> {
    let row = |first: &str, second: &str, name: &str| format!("{first:>8}{GAP}{second:>8}{GAP}{name}");
    let room = columns.saturating_sub(row("", "", "").len()).max(8);
    let share = |time| format!("{:.1}%", 100.0 * traced.share(time));
    let lines = traced.lines.iter().take(most).map(|own| {
        let place = format!("{} in {}", own.frame().short_place(), own.frame().function);
        row(&share(own.times.gpu), &share(own.times.idle), &text::fit(&place, room)).into()
    });
    let kernels = traced.kernels.iter().take(most).map(|(name, times)| {
        let mean = time(times.gpu / times.operations.max(1) as Nanos);
        row(&share(times.gpu), &mean, &symbol::shorten(name, room)).into()
    });
    let of_lines = (!traced.lines.is_empty()).then(|| heading(row("GPU busy", "GPU idle", "Line")));
    let of_kernels = (!traced.kernels.is_empty()).then(|| heading(row("GPU busy", "Avg", "Kernel")));
    of_lines.into_iter().chain(lines).chain(of_kernels).chain(kernels).collect()
}

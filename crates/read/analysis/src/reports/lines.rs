//! `lines`, `lines:all` and `lines:after-startup`

use gpu_prof_core::{Frame, NameId, Origin, Stack};

use crate::context::Context;
use crate::naming::Naming;
use crate::source_text::SourceText;
use crate::stack_times::{StackTimes, Times};
use crate::table::{Cell, Column, Table};

const NO_LINE: &str = "(no line)";

pub fn table(context: Context<'_>) -> Table<'_> {
    let (stacks, Context { naming, quotes, .. }) = (&context.shared.details.stacks, context);
    let times = if context.is_after_startup { stacks.after_startup() } else { stacks.whole() };
    let times = if times.0.keys().all(|&(stack, _)| stack == NameId(0)) { StackTimes::default() } else { times };
    if context.has_whole_stacks {
        return whole_stacks(&times, naming);
    }
    of_lines(times.by_line(&naming.run.names), naming, quotes, false)
}

/// For the summary, which has room for few rows and columns.
pub fn first<'a>(times: &StackTimes, naming: Naming<'a>, quotes: bool, most: usize) -> Table<'a> {
    let lines =
        times.by_line(&naming.run.names).into_iter().filter(|(line, own)| line.is_some() && own.of_device() > 0);
    of_lines(lines.take(most).collect(), naming, quotes, true)
}

fn of_lines<'a>(lines: Vec<(Option<Frame<'a>>, Times)>, naming: Naming<'a>, quotes: bool, is_brief: bool) -> Table<'a> {
    let mut texts = SourceText::of(naming.run);
    let mut text = |line: Option<Frame<'_>>| line.filter(|_| quotes).and_then(|own| texts.line(own.file, own.line));
    let rows = Vec::from_iter(lines.into_iter().map(|(line, times)| (line, times, text(line))));
    let has_texts = rows.iter().any(|row| row.2.is_some());
    let mut columns = columns(has_texts, is_brief);
    columns.extend(has_texts.then(|| Column::name("Source", "Source")));
    Table::new(columns, naming, rows, move |(line, times, text), cells| {
        cells.extend(figures(*times).into_iter().chain(place(*line)));
        cells.extend(has_texts.then(|| Cell::of(text.clone(), Cell::Text)));
    })
}

/// A row for each frame, the innermost first. Only that one has the figures, so that the columns still add up.
fn whole_stacks<'a>(times: &StackTimes, naming: Naming<'a>) -> Table<'a> {
    let mut stacks = Vec::from_iter(times.by_stack().into_iter().map(|(id, own)| (naming.run.names.stack(id), own)));
    stacks.sort_by_key(|&(Stack(text), own)| (text.is_empty(), -own.of_device(), -own.wait, text));
    let mut rows = Vec::new();
    for ((stack, times), number) in stacks.into_iter().zip(1i64..) {
        let frames = stack.frames().map(Some).chain(stack.0.is_empty().then_some(None));
        rows.extend(frames.zip(0i64..).map(|(frame, depth)| (number, depth, frame, times)));
    }
    let mut columns = columns(false, false);
    columns.extend([Column::hidden("Stack"), Column::hidden("Depth"), Column::hidden("Yours")]);
    Table::new(columns, naming, rows, |&(number, depth, frame, times), cells| {
        cells.extend(
            figures(times).map(|cell| if depth == 0 { cell } else { Cell::Empty }).into_iter().chain(place(frame)),
        );
        let is_users = frame.is_some_and(|own| own.origin() == Origin::User);
        cells.extend([Cell::Id(number), Cell::Id(depth), Cell::Id(is_users.into())]);
    })
}

fn columns(has_texts: bool, is_brief: bool) -> Vec<Column> {
    vec![
        Column::number("GPU Time (ns)", "GPU time"),
        Column::number("GPU Ops", "Count").spare(2).shown_if(!is_brief),
        Column::number("GPU Idle Time (ns)", "GPU idle"),
        Column::number("Wait Time (ns)", "CPU wait"),
        Column::name("File", "Line"),
        Column::hidden("Line"),
        Column::name("Function", "Function").spare(if has_texts { 3 } else { 0 }),
    ]
}

fn figures(times: Times) -> [Cell; 4] {
    [Cell::Duration(times.gpu), Cell::Count(times.operations), Cell::Duration(times.idle), Cell::Duration(times.wait)]
}

pub(super) fn place(frame: Option<Frame<'_>>) -> [Cell; 3] {
    let Some(Frame { file, line, function }) = frame else { return [Cell::Absent(NO_LINE), Cell::Empty, Cell::Empty] };
    [
        Cell::File(file.to_owned(), line),
        Cell::of(Some(line).filter(|&line| line > 0), Cell::id),
        Cell::Text(function.to_owned()),
    ]
}

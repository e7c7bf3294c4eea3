//! `fusions`

use gpu_prof_core::{FUSED_LINES_PREFIX, FUSED_PREFIX};
use rustc_hash::FxHashMap;

use super::lines::place;
use crate::context::Context;
use crate::stack_times::Times;
use crate::table::{Cell, Column, Table};

pub fn table(context: Context<'_>) -> Table<'_> {
    let (naming, mut sums) = (context.naming, FxHashMap::<_, Times>::default());
    for (&(stack, work), &times) in &context.shared.details.stacks.whole().0 {
        let stack = naming.run.names.stack(stack);
        let [operators, lines] =
            [FUSED_PREFIX, FUSED_LINES_PREFIX].map(|prefix| stack.frames().find_map(|own| own.label_after(prefix)));
        if let Some((work, operators)) = work.zip(operators) {
            sums.entry((work, operators, lines.unwrap_or_default(), stack.user_frame())).or_default().add(times);
        }
    }
    let mut rows = Vec::from_iter(sums);
    rows.sort_by_cached_key(|&((work, operators, lines, line), own)| {
        (-own.gpu, naming.full(work), operators, lines, line)
    });
    let has_lines = rows.iter().any(|row| !row.0.2.is_empty());
    let columns = vec![
        Column::number("GPU Time (ns)", "GPU time"),
        Column::number("GPU Ops", "Count").spare(1),
        Column::name("Name", "Kernel"),
        Column::name("Operators", "Operators"),
        Column::name("Lines", "Lines").shown_if(has_lines),
        Column::name("File", "Line").shown_if(!has_lines),
        Column::hidden("Line"),
        Column::hidden("Function"),
    ];
    Table::new(columns, naming, rows, |&((work, operators, lines, line), times), cells| {
        cells.extend([Cell::Duration(times.gpu), Cell::Count(times.operations), Cell::Name(work)]);
        cells.extend([Cell::text(&operators.replace("aten.", "")), Cell::text(lines)].into_iter().chain(place(line)));
    })
}

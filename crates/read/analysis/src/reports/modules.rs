//! `modules`

use gpu_prof_core::Nanos;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::table::{Cell, Column, Table};

/// Each pair is of the forward and the backward pass.
#[derive(Default)]
struct Module {
    with_children: [Nanos; 2],
    own: [Nanos; 2],
    operations: u64,
}

pub fn table(context: Context<'_>) -> Table<'_> {
    let mut modules = FxHashMap::<Option<&str>, Module>::default();
    for (stack, times) in
        context.shared.details.stacks.whole().by_stack().into_iter().filter(|own| own.1.operations > 0)
    {
        let stack = context.naming.run.names.stack(stack);
        let (pass, innermost) = (usize::from(stack.is_backward()), stack.modules().next());
        for path in [innermost].into_iter().chain(stack.modules().map(Some)).unique() {
            let module = modules.entry(path).or_default();
            module.with_children[pass] += times.gpu;
            module.own[pass] += if path == innermost { times.gpu } else { 0 };
            module.operations += times.operations;
        }
    }
    let mut rows = Vec::from_iter(modules);
    rows.sort_by_key(|(path, own)| (path.is_none(), -own.with_children.iter().sum::<Nanos>(), *path));
    if rows.first().is_some_and(|row| row.0.is_none()) {
        rows.clear();
    }
    let columns = vec![
        Column::number("GPU Time (ns)", "Forward"),
        Column::number("Backward GPU Time (ns)", "Backward"),
        Column::number("Own GPU Time (ns)", "Own forward").spare(1),
        Column::number("Own Backward GPU Time (ns)", "Own backward").spare(1),
        Column::number("GPU Ops", "Count").spare(2),
        Column::name("Module", "Module"),
    ];
    Table::new(columns, context.naming, rows, |(path, module), cells| {
        cells.extend(module.with_children.into_iter().chain(module.own).map(Cell::Duration));
        cells.push(Cell::Count(module.operations));
        cells.push(path.map_or(Cell::Word("(no module)"), |path| Cell::Text(path.to_owned())));
    })
}

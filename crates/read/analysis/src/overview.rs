//! The few rows that answer "where did the time go" after a run.

use gpu_prof_core::{NameForm, Run};
use gpu_prof_strings::kernel_class::KernelClass;

use crate::explain::ClassTime;
use crate::naming::Naming;
use crate::number::Number;
use crate::steady_sums::SteadySums;
use crate::summaries::{self, Group};
use crate::table::{Cell, Column, Table};

pub struct Overview<'a> {
    naming: Naming<'a>,
    /// The durations of all GPU work, in any step or none. Work that overlaps counts twice.
    pub gpu_time: u128,
    /// Its tables are of the typical steps, and not of the whole run.
    pub is_steady: bool,
    gpu: Vec<Group>,
    calls: Vec<Group>,
    ranges: Vec<Group>,
}

impl<'a> Overview<'a> {
    pub(crate) fn new(sums: &SteadySums, run: &'a Run) -> Self {
        let (summaries, gpu_time, is_steady) = (&sums.summaries, sums.gpu_time, sums.has_steps());
        let naming = Naming { run, form: NameForm::Demangled };
        let mut gpu = [summaries.kernels(naming), summaries.transfer_times(naming)].concat();
        summaries::rank(&mut gpu, naming);
        Overview { naming, gpu_time, is_steady, gpu, calls: summaries.calls(naming), ranges: summaries.ranges(naming) }
    }

    /// Of the work in its tables.
    pub fn classes(&self) -> Vec<ClassTime> {
        let time = |(class, time, _): (KernelClass, u128, _)| ClassTime {
            class: class.label(),
            ns: time.try_into().unwrap_or(i64::MAX),
        };
        summaries::by_class(&self.gpu, self.naming).into_iter().map(time).collect()
    }

    /// GPU work, calls and ranges, each with a blank line and a header, in `lines` lines if that can be done.
    pub fn tables(&self, lines: usize) -> Vec<Table<'a>> {
        let sections = [
            ("GPU work", &self.gpu),
            ("API calls (CPU time)", &self.calls),
            ("Ranges (CPU time, nested ones too)", &self.ranges),
        ];
        let mut rows = [3, 0, 0];
        rows = std::array::from_fn(|section| sections[section].1.len().min(rows[section]));
        let used = |rows: &[usize; 3]| rows.iter().filter(|&&count| count > 0).map(|count| count + 2).sum::<usize>();
        // GPU work gets two rows for each that the others get.
        for section in [2, 1, 0, 0].into_iter().cycle().take(4 * lines) {
            let mut more = rows;
            more[section] += 1;
            if used(&more) <= lines && more[section] <= sections[section].1.len() {
                rows = more;
            }
        }
        sections
            .into_iter()
            .zip(rows)
            .filter(|(_, rows)| *rows > 0)
            .map(|((title, groups), rows)| table(title, groups, rows, self.naming))
            .collect()
    }
}

fn table<'a>(title: &'static str, groups: &[Group], rows: usize, naming: Naming<'a>) -> Table<'a> {
    let whole = summaries::total(groups);
    let row = |groups: &[Group], name| {
        let (total, count) = (summaries::total(groups), groups.iter().map(|group| group.statistics.count).sum::<u64>());
        let (share, mean) = (Number::ratio(100 * total, whole), Number::ratio(total, count));
        [Cell::Percent(share), Cell::total_time(total), Cell::Count(count), Cell::Time(mean, 1), name]
    };
    // With room for it, the last row stands for all that is not shown.
    let (shown, rest) =
        if groups.len() > rows && rows > 2 { groups.split_at(rows - 1) } else { (&groups[..rows], &[][..]) };
    let mut rows: Vec<_> = shown.chunks(1).map(|group| row(group, Cell::Name(group[0].name))).collect();
    if !rest.is_empty() {
        rows.push(row(rest, Cell::Text(format!("({} more)", rest.len()))));
    }
    let mut columns = ["Share", "Total", "Count", "Avg"].map(|label| Column::number(label, label)).to_vec();
    columns.push(Column::name(title, title));
    Table::new(columns, naming, rows, |row, cells| cells.extend_from_slice(row))
}

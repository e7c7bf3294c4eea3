//! The reports of `gpu-prof stats`, with nsys's names and columns.

use std::str::FromStr;

use gpu_prof_core::{Kinds, Names, text};

use crate::summaries::{self, Group, Summaries};
use crate::table::{Cell, Column, Name, Number, Table};

#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// As nsys calls it.
    pub name: &'static str,
    pub short_name: &'static str,
    pub title: &'static str,
    /// Completes "the trace has no ...".
    pub subject: &'static str,
    pub(crate) needs: Kinds,
    groups: fn(&Summaries, &Names) -> Vec<Group>,
    measure: Measure,
    count_header: &'static str,
    /// The last is the row's name. One before it is a range's style.
    name_headers: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Measure {
    Time,
    Size,
}

impl Report {
    /// In the order that nsys prints them.
    pub const ALL: [Report; 5] = [
        Report {
            name: "nvtx_sum",
            short_name: "ranges",
            title: "Ranges, by CPU time",
            subject: "ranges",
            needs: Kinds::RANGES,
            groups: Summaries::ranges,
            measure: Measure::Time,
            count_header: "Instances",
            name_headers: &["Style", "Range"],
        },
        Report {
            name: "cuda_api_sum",
            short_name: "api",
            title: "API calls",
            subject: "API calls",
            needs: Kinds::CALLS,
            groups: Summaries::calls,
            measure: Measure::Time,
            count_header: "Num Calls",
            name_headers: &["Name"],
        },
        Report {
            name: "cuda_gpu_kern_sum",
            short_name: "kernels",
            title: "Kernels",
            subject: "kernels",
            // With the launches, so that a kernel that is missing is noticed.
            needs: Kinds::GPU_WORK.and(Kinds::CALLS),
            groups: Summaries::kernels,
            measure: Measure::Time,
            count_header: "Instances",
            name_headers: &["Name"],
        },
        Report {
            name: "cuda_gpu_mem_time_sum",
            short_name: "memory_time",
            title: "Copies and memsets, by time",
            subject: "copies or memsets",
            needs: Kinds::TRANSFERS,
            groups: |summaries, _| summaries.transfer_times(),
            measure: Measure::Time,
            count_header: "Count",
            name_headers: &["Operation"],
        },
        Report {
            name: "cuda_gpu_mem_size_sum",
            short_name: "memory_size",
            title: "Copies and memsets, by size",
            subject: "copies or memsets",
            needs: Kinds::TRANSFERS,
            groups: |summaries, _| summaries.transfer_sizes(),
            measure: Measure::Size,
            count_header: "Count",
            name_headers: &["Operation"],
        },
    ];

    pub fn table(&self, summaries: &Summaries, names: &Names) -> Table {
        let groups = (self.groups)(summaries, names);
        let total = summaries::total(&groups);
        Table { columns: self.columns(), rows: groups.into_iter().map(|group| self.row(group, total)).collect() }
    }

    fn columns(&self) -> Vec<Column> {
        let column = |header: &str, label, optional| Column { header: header.to_owned(), label, optional };
        let (mut columns, unit) = match self.measure {
            Measure::Time => {
                (vec![column("Time (%)", "Share", false), column("Total Time (ns)", "Total", false)], "ns")
            }
            Measure::Size => (vec![column("Total (MB)", "Total", false)], "MB"),
        };
        columns.push(column(self.count_header, "Count", false));
        let spread = ["Avg", "Med", "Min", "Max", "StdDev"];
        columns.extend(spread.map(|label| column(&format!("{label} ({unit})"), label, label != "Avg")));
        columns.extend(self.name_headers.iter().map(|header| column(header, header, *header == "Style")));
        columns
    }

    fn row(&self, Group { name, style, statistics }: Group, total: u128) -> Vec<Cell> {
        let value = |number, places| {
            if self.measure == Measure::Time { Cell::Time(number, places) } else { Cell::Bytes(number) }
        };
        let share =
            (self.measure == Measure::Time).then(|| Cell::Percent(Number::ratio(100 * statistics.total, total)));
        let figures = [
            value(Number::whole(statistics.total), 0),
            Cell::Count(statistics.count),
            value(statistics.mean, 1),
            value(statistics.median, 1),
            value(Number::whole(statistics.min), 0),
            value(Number::whole(statistics.max), 0),
            value(statistics.deviation, 1),
        ];
        let style = style.map(|style| Cell::Name(Name::Plain(style.label().to_owned())));
        share.into_iter().chain(figures).chain(style).chain([Cell::Name(name)]).collect()
    }
}

impl FromStr for Report {
    type Err = String;

    fn from_str(name: &str) -> Result<Report, String> {
        let found = Report::ALL.into_iter().find(|report| [report.name, report.short_name].contains(&name.trim()));
        found.ok_or_else(|| {
            text::unknown("report", name, Report::ALL.map(|report| [report.short_name, report.name]).as_flattened())
        })
    }
}

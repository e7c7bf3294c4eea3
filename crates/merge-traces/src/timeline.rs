//! `results.json`: a Chrome trace, laid out line for line as rocprof's is, since scripts cut it up by lines.

use std::io::{self, Write};

use gpu_prof_core::Span;
use serde_json::Value as Json;

use crate::arguments::unescaped;
use crate::database::{COPIES, DISPATCHES, HIP, HSA, MARKERS, OPERATIONS, Row, spelled};
use crate::layout::{Layout, Place, Point, Section};
use crate::tables::Outputs;

const UNSHOWN_COLUMNS: [&str; 4] = ["Index", "roctx-range", "__section", "__lane"];

pub fn write(Outputs { database, layout }: &mut Outputs, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, r#"{{ "traceEvents":[{{}}"#)?;
    let of_host = [(MARKERS, Section::Markers), (HIP, Section::Hip), (HSA, Section::Hsa)];
    let of_host = of_host.into_iter().filter(|(table, _)| database.has(table)).map(|(_, section)| section);
    let of_devices = layout.devices.iter().flat_map(|&device| [Section::Gpu(device), Section::Barriers(device)]);
    for (order, section) in of_host.chain([Section::Copies]).chain(of_devices).enumerate() {
        let (name, pid) = (section.label(), section.number());
        writeln!(
            out,
            r#",{{"args":{{"name":"{name}"}},"ph":"M","pid":{pid},"name":"process_name","sort_index":{order}}}"#
        )?;
    }
    for table in [MARKERS, DISPATCHES, HSA, COPIES, HIP, OPERATIONS] {
        database.scan(table, |row| write_slice(&row, layout, out))?;
    }
    for (id, ends) in layout.arrows.iter().enumerate() {
        for (phase, Point { place: Place { section, lane }, microsecond }) in ["s", "t"].iter().zip(ends) {
            let place = format_args!(r#""pid":{section},"tid":{lane}"#);
            writeln!(out, r#",{{"ts":{microsecond},"ph":"{phase}","cat":"DataFlow","id":{id},{place},"name":"dep"}}"#)?;
        }
    }
    write!(out, "],\n\"otherData\": {{\n  }}\n}}")
}

fn write_slice(row: &Row<'_>, layout: &mut Layout, out: &mut dyn Write) -> io::Result<()> {
    let span = row.integer("BeginNs").zip(row.integer("EndNs")).map(|(start, end)| Span::new(start, end));
    let Some(span) = span.filter(|span| span.is_possible()) else { return Ok(()) };
    let id = |column| row.integer(column).and_then(|id| u32::try_from(id).ok()).unwrap_or(0);
    let Place { section, lane } = match row.integer("__section") {
        Some(section) => Place { section, lane: id("__lane") },
        // The table of dispatches has no columns for its place.
        None => layout.place(Section::Gpu(id("gpu-id")), id("pid"), id("tid")),
    };
    let (name, start, duration) = (Json::from(row.name()), span.start / 1000, (span.duration() / 1000).max(1));
    writeln!(out, r#",{{"ph":"X","name":{name},"pid":{section},"tid":{lane},"ts":"{start}","dur":"{duration}","#)?;
    let mut separator = "  \"args\":{";
    for (column, cell) in row.cells().filter(|(column, _)| !UNSHOWN_COLUMNS.contains(column)) {
        let text = if column == "args" { unescaped(&spelled(cell)) } else { spelled(cell) };
        write!(out, "{separator}\n    {}:{}", Json::from(column), Json::from(text))?;
        separator = ",";
    }
    writeln!(out, "\n  }}\n}}")
}

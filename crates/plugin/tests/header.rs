//! The structs of the events in `gpu_prof_plugin.h` are written from the kinds' declarations.

use gpu_prof_core::{CopyKind, Field, KINDS, Kind, MemoryKind, Type};
use gpu_prof_strings::text;

const START: &str = "/* From here to the kinds' numbers, `cargo xtask test --bless` writes this file. */\n";
const END: &str = "/* Events of one kind and one process";

fn comment(indent: &str, words: &str) -> String {
    let lines = text::wrap(words.trim(), 114 - indent.len()).join(&format!("\n{indent} * "));
    if lines.is_empty() { String::new() } else { format!("{indent}/* {lines} */\n") }
}

fn labels(label: fn(i64) -> &'static str) -> String {
    let known = (0..).take_while(|&code| code == 0 || label(code) != label(0));
    let spelled =
        |code| format!("{code} {}", Some(label(code)).filter(|own| !own.is_empty()).unwrap_or("not recorded"));
    format!(" {}.", Vec::from_iter(known.map(spelled)).join(", "))
}

fn member(&Field { name, of_type, docs, .. }: &Field) -> String {
    let (declaration, more) = match of_type {
        Type::Moment | Type::Span => ("gpu_prof_span span".to_owned(), String::new()),
        Type::Work => ("gpu_prof_work work".to_owned(), String::new()),
        Type::OptionalNumber | Type::Correlation | Type::Size => (format!("int64_t {name}"), String::new()),
        Type::Value => (format!("double {name}"), " NaN stands for none.".to_owned()),
        Type::Shape => (format!("uint32_t {name}[3]"), String::new()),
        Type::Devices => ("uint32_t source_device, destination_device".to_owned(), String::new()),
        Type::Direction => ("uint32_t direction".to_owned(), labels(|code| CopyKind::from_code(code).label())),
        Type::Memory => (format!("uint32_t {name}_memory"), labels(|code| MemoryKind::from_code(code).label())),
        Type::Enum(label) => (format!("uint32_t {name}"), labels(label)),
        _ => (format!("uint32_t {name}"), String::new()),
    };
    format!("{}  {declaration};\n", comment("  ", &(docs.concat() + &more)))
}

fn declaration(kind: &Kind) -> String {
    let (name, members) = (kind.singular, String::from_iter(kind.fields.iter().map(member)));
    format!("\n{}typedef struct gpu_prof_{name} {{\n{members}}} gpu_prof_{name};\n", comment("", &kind.docs.concat()))
}

#[test]
fn the_header_has_every_kind() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/include/gpu_prof_plugin.h");
    let header = std::fs::read_to_string(path).unwrap();
    let (before, after) = (header.split_once(START).unwrap().0, header.split_once(END).unwrap().1);
    let numbers = String::from_iter(KINDS.iter().map(|kind| format!("  GPU_PROF_{},\n", kind.singular.to_uppercase())));
    let structs = String::from_iter(KINDS.iter().map(declaration));
    let generated = format!("{before}{START}{structs}\nenum {{\n{numbers}}};\n\n{END}{after}");
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        return std::fs::write(path, generated).unwrap();
    }
    assert!(header == generated, "gpu_prof_plugin.h is stale: run `cargo xtask test --bless`");
}

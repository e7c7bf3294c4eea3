//! The parsers of the command line by themselves, for the fuzz targets. Each tells whether it took its input.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;

use crate::config::ConfigFile;
use crate::config::counter_file::CounterFile;
use crate::stand_ins::{nvprof, rocprofv2};
use crate::template;

pub fn config(path: &Path) -> bool {
    ConfigFile::read(path).is_ok()
}

/// The files that go with rocprofv2: its counters, its thread trace, and the assembly for that.
pub fn rocprof_input(path: &Path) -> bool {
    [
        CounterFile::read(path).is_ok(),
        rocprofv2::att_file::read(path).is_ok(),
        rocprofv2::cycles::read_assembly(path).is_ok(),
    ]
    .contains(&true)
}

/// As those of each tool, and each as a path. Nothing is run.
pub fn arguments(words: &[OsString]) -> bool {
    words.iter().for_each(|word| drop(template::for_this_process(word.as_ref())));
    let own = crate::cli::Cli::try_parse_from([&["gpu-prof".into()], words].concat());
    [own.is_ok(), nvprof::options::Options::parse(words.to_vec()).is_ok(), rocprofv2::flags::parse(words).is_ok()]
        .contains(&true)
}

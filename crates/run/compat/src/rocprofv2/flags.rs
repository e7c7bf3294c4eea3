//! rocprofv2's command line.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gpu_prof_config::{Interval, SinkKind, Time, Usage};
use gpu_prof_strings::text;

use super::layout::Tables;
use crate::flags::Words;

pub const HELP: &str = "\
Usage: gpu-prof rocprofv2 [OPTIONS] PROGRAM [ARGUMENTS...]

  --hip-api, --hsa-api                Calls of the runtime, and of the driver
  --hip-activity, --hip-trace         The runtime's calls, with kernels and copies
  --hsa-activity, --hsa-trace         The driver's calls, with copies
  --roctx-trace                       Ranges and marks
  --sys-trace                         All of the above
  --kernel-trace                      Kernels, with their sizes and resources [default]
  -i, --input FILE                    Counters: one run for each `pmc:` line, into pmc_N/
  --list-counters                     List this GPU's counters
  -d, --output-directory DIR          Where files go
  -o, --output-file[-name] NAME       In files' names, in place of the pid
  --plugin NAME                       file, cli, perfetto, or any other sink or plugin [default: file with -d or -o, else cli]
  --plugin att ASSEMBLY|auto          A thread trace, as the `att:` file of -i says. It also takes
                                      --target_cu N, -k|--att_kernel NAME, --trace_file PATTERN and --mode off
  --basenames                         Kernels' names without their arguments
  -fi, --flush-interval MS            How often records are written
  -tp, --trace-period DELAY:ACTIVE    Record once, for that many milliseconds
  --merge-traces -o OUTDIR [INDIR...]

Examples:
  # Print each kernel
  gpu-prof rocprofv2 --kernel-trace ./app
  # Write a trace for Perfetto into the folder traced
  gpu-prof rocprofv2 --sys-trace --plugin perfetto -d traced ./app";

const BUILD: &str = "It built rocprofiler from its source. In a checkout of gpu-prof, use `cargo xtask";

/// Each with what to do instead.
const REFUSED: [(&[&str], &str, &str); 15] = [
    (&["-b", "--build"], BUILD, " build`"),
    (&["-cb", "--clean-build"], BUILD, " build --clean`"),
    (&["-t", "--test"], BUILD, " test`"),
    (&["-ct", "--clean-build-test"], BUILD, " test --clean`"),
    (&["-mt", "--mem-test", "-acb", "--asan-clean-build"], BUILD, " mem-test`"),
    (&["--install"], BUILD, " install`"),
    (&["--clean-install"], BUILD, " install --clean`"),
    (&["--amd-sys", "--roc-sys"], "To record a part of the run, use -tp, ", "or `gpu-prof run --start`"),
    (&["-m"], "Write formulas of your own as NAME=FORMULA on a `pmc:` line, ", "with no spaces"),
    (&["-ns", "--no-serialization"], "Kernels run one at a time while counters are read. ", "Narrow that with -tp"),
    (&["--tool-version"], "Leave it out. ", "For rocprofv3's flags, see `gpu-prof run --help`"),
    (&["--disable-json-data-flows"], "The JSON always has its arrows. ", "Open it in Perfetto"),
    (&["--genasm"], "The code objects are saved. ", "Run `llvm-objdump -d` on one, and name the result after `att`"),
    (&["--ports"], "There is no viewer to serve. ", "Read the tables of cycles, which are CSV"),
    (&["--mpi"], "Put the launcher first, ", "as in `mpirun gpu-prof rocprofv2 ...`"),
];

pub enum Plugin {
    File,
    Cli,
    /// With the assembly file, unless that is `auto`.
    ThreadTrace(Option<PathBuf>),
    Sink(SinkKind),
}

#[derive(Default)]
pub struct AttFlags {
    pub target_cu: Option<String>,
    pub kernel: Option<String>,
    pub trace_file: Option<String>,
    pub skips_decoding: bool,
    /// The first of them that was given.
    first: Option<String>,
}

#[derive(Default)]
pub struct Flags {
    pub tables: Tables,
    pub input: Option<PathBuf>,
    pub folder: Option<PathBuf>,
    pub name: Option<String>,
    pub plugin: Option<Plugin>,
    pub base_names: bool,
    pub att: AttFlags,
    pub flush_interval: Option<Interval>,
    /// A delay, and how long to record after it.
    pub period: Option<(Time, Interval)>,
    pub command: Vec<OsString>,
}

pub enum Asked {
    Run(Box<Flags>),
    Help,
    Version,
    ListCounters,
    /// With the other arguments.
    MergeTraces(Vec<OsString>),
}

/// `sinks` are the names of the built-in ones.
pub fn parse(arguments: &[OsString], sinks: &[&str]) -> Result<Asked, Usage> {
    let (mut flags, mut words) = (Flags::default(), Words::new(arguments));
    while let Some(flag) = words.next_flag()? {
        // Its -o is a folder, and may come first.
        let is_merging = flag == "-o" && arguments.get(2).is_some_and(|third| third == "--merge-traces");
        match if is_merging { "--merge-traces" } else { &*flag } {
            "-h" | "--help" => return Ok(Asked::Help),
            "--version" => return Ok(Asked::Version),
            "--list-counters" => return Ok(Asked::ListCounters),
            "--merge-traces" => {
                return Ok(Asked::MergeTraces(
                    arguments.iter().filter(|own| *own != "--merge-traces").cloned().collect(),
                ));
            }
            "--plugin" => flags.plugin = Some(plugin(&mut words, sinks)?),
            flag => flags.take(flag, &mut words)?,
        }
    }
    if let Some(flag) = flags.att.first.as_ref().filter(|_| !matches!(flags.plugin, Some(Plugin::ThreadTrace(_)))) {
        return Err(Usage(format!("{flag} is about a thread trace, so it needs --plugin att")));
    }
    flags.command = words.command();
    Ok(Asked::Run(Box::new(flags)))
}

impl Flags {
    fn take(&mut self, flag: &str, words: &mut Words) -> Result<(), Usage> {
        let tables = &mut self.tables;
        match flag {
            "--hip-api" => tables.runtime_calls = true,
            "--hsa-api" => tables.driver_calls = true,
            "--hip-activity" | "--hip-trace" => (tables.runtime_calls, tables.operations) = (true, true),
            "--hsa-activity" | "--hsa-trace" => (tables.driver_calls, tables.copies) = (true, true),
            "--roctx-trace" => tables.markers = true,
            "--kernel-trace" => tables.kernels = true,
            "--sys-trace" => {
                return ["--hip-trace", "--hsa-trace", "--roctx-trace"]
                    .iter()
                    .try_for_each(|own| self.take(own, words));
            }
            "--basenames" => self.base_names = true,
            "-o" | "--output-file" | "--output-file-name" => self.name = Some(file_name(words.text()?)?),
            "-fi" | "--flush-interval" => self.flush_interval = Some(Interval(milliseconds(flag, &words.text()?, 1)?)),
            "-tp" | "--trace-period" => {
                let period = words.text()?;
                let [delay, active] = Vec::from_iter(period.split(':'))[..] else {
                    return Err(Usage(format!(
                        "{flag} is DELAY:ACTIVE, and does not repeat. To record again and again, use `gpu-prof run --start range:NAME`"
                    )));
                };
                let (delay, active) = (milliseconds(flag, delay, 0)?, milliseconds(flag, active, 1)?);
                self.period = Some((Time(delay), Interval(active)));
            }
            "--plugin-version" if words.text()? == "2" => {}
            "--plugin-version" => {
                return Err(Usage("only --plugin-version 2 is written. Leave the flag out".to_owned()));
            }
            "--target_cu" | "-k" | "--att_kernel" | "--trace_file" | "--mode" => self.att.take(flag, words.text()?)?,
            "-i" | "--input" => self.input = Some(words.value()?.into()),
            "-d" | "--output-directory" => self.folder = Some(words.value()?.into()),
            _ => return Err(refusal(flag)),
        }
        Ok(())
    }
}

impl AttFlags {
    fn take(&mut self, flag: &str, value: String) -> Result<(), Usage> {
        self.first.get_or_insert_with(|| flag.to_owned());
        match (flag, value.as_str()) {
            ("--target_cu", _) => self.target_cu = Some(value),
            ("--trace_file", _) => self.trace_file = Some(value),
            ("--mode", "off" | "file" | "csv") => self.skips_decoding = value == "off",
            ("--mode", _) => {
                return Err(Usage(format!(
                    "{}. There is no viewer",
                    text::unknown("--mode", &value, &["off", "file", "csv"])
                )));
            }
            _ => self.kernel = Some(value),
        }
        Ok(())
    }
}

fn plugin(words: &mut Words, sinks: &[&str]) -> Result<Plugin, Usage> {
    let name = words.value()?;
    Ok(match name.to_str() {
        Some("file") => Plugin::File,
        Some("cli") => Plugin::Cli,
        Some("att") => {
            let assembly = words.value().ok().filter(|word| !word.as_bytes().starts_with(b"-"));
            let assembly = assembly
                .ok_or_else(|| Usage("--plugin att is followed by an assembly file, or by `auto`".to_owned()))?;
            Plugin::ThreadTrace((assembly != "auto").then(|| assembly.into()))
        }
        _ => Plugin::Sink(SinkKind::named(&name, sinks).map_err(Usage)?),
    })
}

fn file_name(name: String) -> Result<String, Usage> {
    if name.is_empty() || name.contains('/') {
        return Err(Usage(format!(
            "`{}` cannot be a part of files' names. Give their folder with -d",
            text::printable(&name)
        )));
    }
    Ok(name)
}

fn milliseconds(flag: &str, text: &str, least: i64) -> Result<gpu_prof_core::Nanos, Usage> {
    let wrong =
        || Usage(format!("{flag} takes whole milliseconds from {least} up, and `{}` is not", text::printable(text)));
    text.parse::<u32>()
        .ok()
        .map(i64::from)
        .filter(|&number| number >= least)
        .map(|number| number * 1_000_000)
        .ok_or_else(wrong)
}

fn refusal(flag: &str) -> Usage {
    if let Some((_, instead, how)) = REFUSED.iter().find(|(known, ..)| known.contains(&flag)) {
        return Usage(format!("{flag} is a flag of rocprofv2 that gpu-prof does not have. {instead}{how}"));
    }
    let known = Vec::from_iter(HELP.split([' ', ',', '|', '[', '\n']).filter(|word| word.starts_with("--")));
    let guess = text::nearest(flag, &known).map(|near| format!("; did you mean `{near}`?")).unwrap_or(".".to_owned());
    Usage(format!("unknown flag `{}`{guess} --help lists them", text::printable(flag)))
}

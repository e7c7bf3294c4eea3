//! The commands and their flags.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, PathBufValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use gpu_prof_analysis::{Report, Request};
use gpu_prof_config::{
    CounterName, Interval, Launches, MaxSize, Pattern, ReplayMode, SampleInterval, Sink, StartRule, Time, Traced,
    Usage, template,
};
use gpu_prof_strings::units;
use gpu_prof_trace::Numbers;
use regex::Regex;

use crate::setup::{CONFIG, NAMES};

const AFTER_HELP: &str = "In place of retired tools, with their own flags: gpu-prof nvprof | rocprofv2 | merge-traces\n\n\
    To begin: gpu-prof run -- python train.py";

/// A GPU profiler: it traces an unmodified program, answers at once, and keeps the trace when the program dies.
#[derive(Parser)]
#[command(name = "gpu-prof", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Record a program, print a summary, and exit as the program did
    Run(RunArguments),
    /// Print reports of a recording, or of a trace of nsys, nvprof, rocprof or PyTorch
    Stats(WithConfig<StatsArguments>),
    /// Tell where the time went, and what to do about it
    Explain(WithConfig<InfoArguments>),
    /// Show the source of the kernels that `run --stalls` has sampled, with each line's share and stall reason
    Annotate(WithConfig<InfoArguments>),
    /// Tell what got slower or faster between two runs, and what is only noise
    Diff(WithConfig<DiffArguments>),
    /// Open a trace's findings, timeline and tables in the browser, as one HTML file
    View(WithConfig<ViewArguments>),
    /// Answer a question in SQL, on tables in which each kernel has its step, range, operator, line and rank
    Query(WithConfig<QueryArguments>),
    /// Write a trace for another tool: Perfetto, JSON, CSV, SQLite, Parquet, or a plugin
    Export(ExportArguments),
    /// Pack recordings and other profilers' traces into one .gpuprof file
    Merge(WithConfig<MergeArguments>),
    /// List a trace's processes, devices, counts and health
    Info(WithConfig<InfoArguments>),
    /// Show a running job live: each rank's steps, GPU use, memory, and largest lines and kernels
    Top(TopArguments),
    /// Save what a running job has recorded, such as the last minute under --keep, as one .gpuprof file
    Dump(DumpArguments),
    /// Open a window in a running job that was started with --start manual
    Start(StartArguments),
    /// Close the window that `start` opened
    Stop {
        /// The job's folder
        recording: PathBuf,
    },
    /// List hardware counters, or plan their passes
    #[command(subcommand)]
    Counters(CountersCommand),
    /// Tell what this machine can trace, and how to fix what is missing
    Doctor(MachineFlags),
    /// Profile a built-in program: on the GPU if there is one, and else in a simulation
    Demo(RunFlags),
    /// Print the variables that record a process which something else launches
    Env(EnvArguments),
    /// Print the script that completes gpu-prof's commands and flags in a shell
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    DemoProgram { backend: String },
    #[command(hide = true)]
    PluginHost { library: PathBuf },
    #[command(hide = true)]
    WriteTable(WithConfig<TableArguments>),
    #[command(hide = true)]
    ConfigSchema,
    #[command(hide = true, subcommand)]
    Reference(Reference),
}

#[derive(Subcommand)]
pub enum Reference {
    /// docs/commands.md
    Commands,
    /// docs/config-keys.md
    Keys,
    /// One page for each command
    Man { folder: PathBuf },
}

#[derive(Args)]
pub struct WithConfig<Own: Args> {
    /// A run file, whose `communication.kernels` is used
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    own: Own,
}

impl<Own: Args> WithConfig<Own> {
    /// The command's own arguments, once the configs have taken effect.
    pub fn load(self) -> Result<Own, Usage> {
        CONFIG.load_for_reading(self.config).map(|()| self.own)
    }
}

#[derive(Args)]
pub struct QueryArguments {
    /// The inputs, as for `stats`, and last the query, or - to read it from stdin
    #[arg(required_unless_present = "schema", value_name = "INPUT... SQL")]
    pub words: Vec<PathBuf>,
    /// Describe the tables and their columns, with example queries
    #[arg(long)]
    pub schema: bool,
    /// The form of the output
    #[arg(long, value_enum, default_value = "table")]
    pub format: StatsFormat,
    #[command(flatten)]
    pub filters: FilterArguments,
}

#[derive(Args)]
pub struct TableArguments {
    pub table: String,
    pub output: PathBuf,
    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct TopArguments {
    /// The job's folder
    pub recording: PathBuf,
    /// Print one snapshot as plain text, as happens when stdout is no terminal
    #[arg(long)]
    pub once: bool,
    /// The rank whose lines and kernels are shown [default: all that fit]
    #[arg(long, value_name = "N")]
    pub rank: Option<u32>,
}

#[derive(Args)]
pub struct StartArguments {
    /// The job's folder
    pub recording: PathBuf,
    /// Close the window after this long, such as 5s, and return then
    #[arg(long, value_name = "TIME")]
    pub duration: Option<Interval>,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub flags: RunFlags,
    /// The program and its arguments, unless the config has a `command`
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args, Default)]
pub struct RunFlags {
    #[command(flatten)]
    pub record: RecordFlags,
    /// Print no summary, only warnings
    #[arg(short, long)]
    pub quiet: bool,
    /// Write what `gpu-prof top` shows to this file as the job runs, for Prometheus's textfile collector
    #[arg(long, value_name = "FILE.prom")]
    pub prometheus: Option<PathBuf>,
    #[command(flatten)]
    pub sinks: SinkFlags,
}

#[derive(Args, Default)]
pub struct SinkFlags {
    /// Write the trace as perfetto, json, jsonl, text, csv, sqlite, parquet or html, or give it to a plugin; to PATH,
    /// beside the trace, or with a PATH of - to stdout; repeats
    #[arg(long, value_name = "KIND[=PATH]", value_parser = OsStringValueParser::new().try_map(|flag| Sink::parse(&flag, NAMES.sinks)))]
    pub sink: Vec<Sink>,
    /// An option for the plugins among the sinks, or for pprof and folded one of weight=gpu, weight=idle, weight=wait and weight=memory, or for html source=true; repeats
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub sink_option: Vec<(String, String)>,
}

fn key_and_value(option: &str) -> Result<(String, String), &'static str> {
    option.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as in threshold=2ms")
}

#[derive(Args, Clone, Default)]
pub struct MachineFlags {
    /// A run file; flags and GPU_PROF_* variables override it
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// auto, cupti, rocm or mock [default: auto, which never picks mock]
    #[arg(long, value_name = "NAME", value_parser = |name: &str| NAMES.backend(name))]
    pub backend: Option<&'static str>,
    /// The CUPTI library to use, in place of the one that would be found
    #[arg(long, value_name = "FILE")]
    pub cupti_library: Option<PathBuf>,
    /// The rocprofiler-sdk library to use, in place of the one that would be found
    #[arg(long, value_name = "FILE")]
    pub rocprofiler_library: Option<PathBuf>,
    /// What the mock backend plays [default: a training loop]
    #[arg(long, value_name = "FILE")]
    pub scenario: Option<PathBuf>,
}

#[derive(Args, Default)]
pub struct RecordFlags {
    /// The recording's folder [default: PROGRAM.gpuprof, numbered if that is taken]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace an earlier recording, and the files of sinks
    #[arg(short, long)]
    pub force: bool,
    #[command(flatten)]
    pub machine: MachineFlags,
    /// Any of gpu, api, api-all, markers, stacks, memory, gpu-metrics, mpi, native-stacks, hsa, torch, torch-shapes, faults; api is the calls that
    /// launch, copy, allocate or wait, and stacks is their Python lines. native-stacks adds the lines of C, C++ and Rust to
    /// the default, torch adds PyTorch's operators, and faults the kernel behind any GPU fault [default: gpu,api,markers,stacks,memory,gpu-metrics,mpi]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub trace: Option<Vec<Traced>>,
    /// How CUDA graphs are traced: nodes, for each kernel, or whole, for one event a replay at nearly no cost [default: nodes]
    #[arg(long, value_name = "HOW")]
    pub graphs: Option<gpu_prof_config::GraphMode>,
    /// When to record: launch, profiler-api (cudaProfilerStart or roctxProfilerResume), manual (`gpu-prof start`), or range:NAME [default: launch]
    #[arg(long, value_name = "WHEN")]
    pub start: Option<StartRule>,
    /// With range:NAME, pass over the first N instances [default: 0]
    #[arg(long, value_name = "N")]
    pub skip: Option<u64>,
    /// With range:NAME, record N instances [default: all]
    #[arg(long, value_name = "N")]
    pub count: Option<std::num::NonZeroU64>,
    /// Record nothing for this long after the launch, such as 10s
    #[arg(long, value_name = "TIME")]
    pub delay: Option<Time>,
    /// Stop recording this long after it began; the program goes on
    #[arg(long, value_name = "TIME")]
    pub duration: Option<Interval>,
    /// Open a window of --duration this often, such as 60s, and between them watch only for steps and hangs
    #[arg(long, value_name = "TIME")]
    pub every: Option<Interval>,
    /// Keep only this much of the newest trace, such as 60s, and save it around a slow step, a hang or a death
    #[arg(long, value_name = "TIME")]
    pub keep: Option<Interval>,
    /// Keep the recording, with its saves, under this size [default: with --keep, 100MB for each rank and at least 1GB]
    #[arg(long, value_name = "SIZE")]
    pub max_size: Option<MaxSize>,
    /// Report a hang when nothing has finished on the GPU for this long though work is pending [default: 60s]
    #[arg(long, value_name = "TIME")]
    pub hang_after: Option<Interval>,
    /// How often GPU records are written, which bounds what a kill can cost [default: 100ms]
    #[arg(long, value_name = "TIME")]
    pub flush_interval: Option<Interval>,
    #[command(flatten)]
    pub counters: CounterFlags,
}

const COUNTERS: &str = "Hardware counters";

#[derive(Args, Default)]
pub struct CounterFlags {
    /// Measure these for each kernel: native or nvprof's names, NAME=FORMULA, the sets overview, memory, compute,
    /// roofline, stalls and all, or @FILE for a counter file of rocprof
    #[arg(long, value_name = "LIST", help_heading = COUNTERS)]
    pub counters: Option<Vec<CounterName>>,
    /// Measure, or with --stalls sample, only kernels whose name has a match
    #[arg(long, value_name = "REGEX", help_heading = COUNTERS)]
    pub kernels: Option<Pattern>,
    /// How many launches to measure of each kernel, grid and block [default: 3]
    #[arg(long, value_name = "N|all", help_heading = COUNTERS)]
    pub launches: Option<Launches>,
    /// What is run again for each pass: kernel or application [default: kernel, but on AMD application]
    #[arg(long, value_name = "WHAT", help_heading = COUNTERS)]
    pub replay: Option<ReplayMode>,
    /// Report a launch that takes longer than this to measure [default: 60s]
    #[arg(long, value_name = "TIME", help_heading = COUNTERS)]
    pub replay_timeout: Option<Interval>,
    /// Also measure kernels that wait for a peer, such as NCCL's, though they may hang
    #[arg(long, help_heading = COUNTERS)]
    pub communication_kernels: bool,
    /// Sample these over time, with no replay; the set overview has memory, multiprocessors and tensor cores
    #[arg(long, value_name = "LIST", help_heading = COUNTERS)]
    pub sample: Option<Vec<CounterName>>,
    /// The time that one sample covers [default: 1ms]
    #[arg(long, value_name = "TIME", help_heading = COUNTERS)]
    pub sample_interval: Option<SampleInterval>,
    /// Sample the kernels' program counters beside the trace, to tell which lines stall and why
    #[arg(long, help_heading = COUNTERS)]
    pub stalls: bool,
    /// The cycles between two of those samples, a power of two; a shorter one suits kernels that run only briefly [default: 131072]
    #[arg(long, value_name = "CYCLES", requires = "stalls", help_heading = COUNTERS)]
    pub stall_period: Option<gpu_prof_config::StallPeriod>,
}

#[derive(Subcommand)]
pub enum CountersCommand {
    /// List sets, short names and native counters, with their descriptions
    List {
        /// Only those with a match in their name or description
        pattern: Option<String>,
        #[command(flatten)]
        chip: ChipArguments,
    },
    /// Tell how many passes some counters take, and what is read for them
    Plan {
        /// As for `run --counters`
        #[arg(required = true, value_name = "LIST")]
        names: Vec<CounterName>,
        /// kernel or application [default: kernel, but on AMD application]
        #[arg(long, value_name = "WHAT")]
        replay: Option<ReplayMode>,
        #[command(flatten)]
        chip: ChipArguments,
    },
}

#[derive(Args)]
pub struct ChipArguments {
    /// Such as gh100 or ga100; NVIDIA's need no GPU [default: that of the first GPU]
    #[arg(long, value_name = "NAME")]
    pub chip: Option<String>,
    /// For `run --sample`, which has counters of its own
    #[arg(long)]
    pub sampled: bool,
    /// The form of the output
    #[arg(long, value_enum, default_value_t = InfoFormat::Table)]
    pub format: InfoFormat,
    #[command(flatten)]
    pub machine: MachineFlags,
}

#[derive(Args)]
pub struct EnvArguments {
    #[command(flatten)]
    pub record: RecordFlags,
    /// The form of the output
    #[arg(long, value_enum, default_value_t = EnvFormat::Sh)]
    pub format: EnvFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EnvFormat {
    /// For `eval "$(gpu-prof env)"`
    Sh,
    /// NAME=VALUE with no quotes, for `docker run --env-file`
    Plain,
    Json,
}

#[derive(Args)]
pub struct InputArguments {
    /// Recordings, traces of nsys, nvprof, rocprof or PyTorch, or folders of them; several are read as one
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub filters: FilterArguments,
}

#[derive(Args, Clone)]
pub struct FilterArguments {
    /// Leave out what ended before this time of the trace, such as 1.5s
    #[arg(long, value_name = "TIME", help_heading = FILTERS)]
    pub from: Option<Time>,
    /// Leave out what began after this time of the trace
    #[arg(long, value_name = "TIME", help_heading = FILTERS)]
    pub to: Option<Time>,
    /// Only what was launched or called during this range; * and ? stand for any text, and INDEX picks instances
    /// from 0, as in step/3 or step/10-20
    #[arg(long, value_name = "NAME[@DOMAIN][/INDEX]", help_heading = FILTERS)]
    pub range: Option<String>,
    /// Only these steps, such as 7, 10-20 or 10-; `stats -r steps` lists them
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = FILTERS)]
    pub steps: Vec<Numbers>,
    /// Of the GPU's work, only kernels whose name has a match
    #[arg(long, value_name = "REGEX", help_heading = FILTERS)]
    pub kernels: Option<Regex>,
    /// Of the GPU's work, only that of these devices, such as 0,1 or 0-3
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = FILTERS)]
    pub device: Vec<Numbers>,
    /// Only the processes of these ranks, such as 0,1 or 8-15
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = FILTERS)]
    pub rank: Vec<Numbers>,
    /// Only the processes of these hosts, as if there were no others; %h is this one
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = host, help_heading = FILTERS)]
    pub host: Vec<String>,
}

fn host(name: &str) -> Result<String, Usage> {
    template::for_this_process(name.as_ref()).map(|name| name.to_string_lossy().into_owned())
}

fn own_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| template::for_this_process(&path))
}

const FILTERS: &str = "Filters";

#[derive(Args)]
#[command(after_help = report_list())]
pub struct StatsArguments {
    /// The reports to make [default: the first five, or with --output all of nsys's; and those on counters that it has]
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    pub report: Vec<Request>,
    /// The form of the output [default: table, or csv with --output]
    #[arg(long, value_enum)]
    pub format: Option<StatsFormat>,
    /// Write one file for each report in this folder
    #[arg(short, long, value_name = "DIR", value_parser = own_path())]
    pub output: Option<PathBuf>,
    /// Replace files that are in that folder
    #[arg(short, long)]
    pub force: bool,
    #[command(flatten)]
    pub input: InputArguments,
}

fn report_list() -> String {
    let line = |report: &Report| {
        let options = report.options.iter().map(|option| format!(" :{option}")).collect::<String>();
        let options = if options.is_empty() { options } else { format!("\n{:43}takes{options}", "") };
        let name = if report.name == report.short_name { "" } else { report.name };
        format!("\n  {:<19}{name:<22}{}{options}", report.short_name, report.title)
    };
    format!(
        "Reports, under either name:{}\n\n\
         As in `-r kernels:base`, an option gives kernels their bare or mangled name, or puts their range before it.",
        Report::ALL.iter().map(line).collect::<String>()
    )
}

#[derive(Args)]
pub struct ExportArguments {
    #[command(flatten)]
    pub sinks: SinkFlags,
    /// Where the sink writes. Without --sink, its extension chooses one; after any of them, .gz compresses.
    /// With %r, %h or %p in it, there is one for each rank, host or process
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Replace what an earlier export wrote there
    #[arg(short, long)]
    pub force: bool,
    /// Add these processes to a Parquet folder that other hosts add theirs to
    #[arg(long)]
    pub append: bool,
    /// A run file, whose `communication.kernels` is used, and its sinks where no flag names one
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct DiffArguments {
    /// The run to compare with: a recording, another profiler's trace, or a folder of them
    #[arg(required_unless_present = "base_runs", conflicts_with = "base_runs", requires = "new")]
    pub base: Option<PathBuf>,
    /// The run that may have changed
    pub new: Option<PathBuf>,
    /// In place of BASE, several runs of it, which tell smaller changes from noise
    #[arg(long = "base", value_name = "RUN", num_args = 1.., requires = "new_runs")]
    pub base_runs: Vec<PathBuf>,
    /// In place of NEW, several runs of it
    #[arg(long = "new", value_name = "RUN", num_args = 1.., requires = "base_runs")]
    pub new_runs: Vec<PathBuf>,
    /// Exit with 1 if something is slower by more than this, such as 5%, and by more than its noise
    #[arg(long, value_name = "PERCENT", value_parser = units::parse_share)]
    pub fail_over: Option<f64>,
    /// What can fail [default: all but memory]
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',', requires = "fail_over")]
    pub fail_on: Vec<Judged>,
    /// The range that is a step [default: the steps that are found, or else the repeated range that takes longest]
    #[arg(long, value_name = "RANGE")]
    pub per: Option<String>,
    /// The form of the output
    #[arg(long, value_enum, default_value_t = StatsFormat::Table)]
    pub format: StatsFormat,
    /// Also write the comparison as a page, which needs no network
    #[arg(short, long, value_name = "FILE.html", value_parser = own_path())]
    pub output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(short, long, requires = "output")]
    pub force: bool,
    #[command(flatten)]
    pub filters: FilterArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Judged {
    Steps,
    Kernels,
    Copies,
    Ranges,
    Memory,
}

#[derive(Args)]
pub struct ViewArguments {
    /// The page to write [default: beside the trace, under a name that is free]
    #[arg(short, long, value_name = "FILE.html", value_parser = own_path())]
    pub output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(short, long)]
    pub force: bool,
    /// Only write the page, and print its path
    #[arg(long)]
    pub no_open: bool,
    /// Put the text of your lines, and of the kernels that `run --stalls` has sampled, into the page
    #[arg(long)]
    pub source: bool,
    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Args)]
pub struct DumpArguments {
    /// The job's folder
    pub recording: PathBuf,
    /// The file to write [default: NAME-dump-N.gpuprof beside the folder, with the first N that is free]
    #[arg(short, long, value_name = "FILE.gpuprof", value_parser = own_path())]
    pub output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(short, long)]
    pub force: bool,
    /// For `gpu_prof.profile()`, whose blocks are the windows of one recording
    #[arg(long, hide = true)]
    pub last_window: bool,
}

#[derive(Args)]
pub struct MergeArguments {
    /// The file to write
    #[arg(short, long, value_name = "FILE.gpuprof", value_parser = own_path())]
    pub output: PathBuf,
    /// Replace that file if it exists
    #[arg(short, long)]
    pub force: bool,
    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum StatsFormat {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
pub struct InfoArguments {
    /// The form of the output
    #[arg(long, value_enum, default_value_t = InfoFormat::Table)]
    pub format: InfoFormat,
    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum InfoFormat {
    Table,
    Json,
}

//! The backend as gpu-prof and the agent see it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gpu_prof_core::{
    Backend, Capabilities, Catalogue, Check, Collection, CounterUsage, Host, Injection, Notice, Problem, What,
};

use crate::thread_trace::{Cycles, Saved};
use crate::{
    NAME, VENDOR, WANTED_VARIABLE, WITH_SDK, collection, demo, doctor, ffi, hsa, locate, problems, sdk, thread_trace,
    topology,
};

#[derive(Default)]
pub struct RocmBackend {
    /// The rocprofiler-sdk to use, in place of the one that would be found.
    library: Option<PathBuf>,
    found: OnceLock<Result<Option<&'static ffi::Sdk>, Problem>>,
    /// Inside the profiled process: how it was let in.
    entry: Option<Entry>,
}

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Sdk(&'static ffi::Sdk),
    Hsa(&'static ffi::Runtime),
}

impl RocmBackend {
    pub fn new(library: Option<PathBuf>) -> Self {
        RocmBackend { library, ..RocmBackend::default() }
    }

    pub(crate) fn entered(entry: Entry) -> Self {
        RocmBackend { entry: Some(entry), ..RocmBackend::default() }
    }

    pub fn check_thread_trace(&self) -> Result<(), Problem> {
        self.sdk_for_thread_trace().map(drop)
    }

    /// Each trace's file, with its table.
    pub fn decode_thread_traces(&self, saved: &Saved) -> Result<Vec<(PathBuf, Cycles)>, Problem> {
        thread_trace::decode(self.sdk_for_thread_trace()?, saved)
    }

    fn sdk_for_thread_trace(&self) -> Result<&'static ffi::Sdk, Problem> {
        self.detect()?;
        let sdk = self.sdk().ok().flatten();
        let sdk = sdk.ok_or_else(|| {
            problems::no_thread_trace("it needs rocprofiler-sdk, and `gpu-prof doctor` tells why there is none")
        })?;
        sdk.thread_trace_functions().map(|_| sdk).map_err(|refusal| problems::no_thread_trace(&refusal.0))
    }

    /// `None` if the machine has none, and an error if none that it has can be used.
    fn sdk(&self) -> Result<Option<&'static ffi::Sdk>, Problem> {
        self.found.get_or_init(|| locate::load_sdk(self.library.as_deref())).clone()
    }
}

impl Backend for RocmBackend {
    fn name(&self) -> &'static str {
        NAME
    }

    fn vendor(&self) -> &'static str {
        VENDOR
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { simulated: false, replays_kernels: false, samples: false, whole_graphs: false }
    }

    /// MPI and the like open AMD's runtime in programs that have no use for it.
    fn gives_way(&self) -> Option<Problem> {
        let cause = "The process has opened the GPUs of both vendors, and only NVIDIA's are traced from then on";
        Some(Problem::new(
            gpu_prof_core::ProblemKind::Conflict,
            cause,
            "Choose one with --backend cupti or --backend rocm",
        ))
    }

    fn is_installed(&self) -> bool {
        topology::has_driver()
    }

    fn detect(&self) -> Result<(), Problem> {
        topology::open_driver()
    }

    fn notice(&self) -> Option<Notice> {
        match self.sdk() {
            Ok(Some(_)) => None,
            Ok(None) => Some(Notice::Remark(problems::no_sdk().to_string())),
            Err(problem) => Some(Notice::Warning(problem)),
        }
    }

    fn diagnose(&self) -> Vec<Check> {
        doctor::diagnose(self, || self.sdk())
    }

    fn injection(&self, agent: &Path) -> Vec<Injection> {
        let sdk = self.sdk().ok().flatten();
        let mut injections = vec![
            Injection::Set(WANTED_VARIABLE, sdk.map_or("hsa", |_| WITH_SDK).into()),
            Injection::AppendWord("HSA_TOOLS_LIB", agent.into()),
            // ROCTx's libraries tell nobody of a call before the GPU is opened, so the agent takes their place.
            Injection::Append("LD_PRELOAD", agent.into()),
            Injection::Append("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
        ];
        // A runtime that sees a tool and cannot open the SDK aborts the program.
        match sdk {
            Some(sdk) => injections.extend([
                Injection::Set("ROCPROFILER_REGISTER_LIBRARY", sdk.path.clone().into()),
                // The SDK passes over an entry with no colon after it.
                Injection::Append("ROCP_TOOL_LIBRARIES", [agent.as_os_str(), "".as_ref()].join(":".as_ref())),
            ]),
            None => injections.push(Injection::Set("ROCPROFILER_REGISTER_ENABLED", "0".into())),
        }
        injections
    }

    fn attach(&self, host: Arc<dyn Host>, what: What) -> Result<Arc<dyn Collection>, Problem> {
        let collection: Arc<dyn Collection> = match self.entry.ok_or_else(problems::not_entered)? {
            Entry::Sdk(sdk) => Arc::new(collection::Tracing(sdk::Recorder::start(sdk, host, what)?)),
            Entry::Hsa(runtime) => Arc::new(collection::Tracing(hsa::Recorder::start(runtime, host, what))),
        };
        ffi::watch_old_roctx();
        Ok(collection)
    }

    fn catalogue(&self, chip: Option<&str>, usage: CounterUsage) -> Result<Box<dyn Catalogue>, Problem> {
        if usage == CounterUsage::Samples {
            return Err(problems::no_sampling());
        }
        let sdk = self.sdk().ok().flatten().ok_or_else(problems::counters_need_sdk)?;
        Ok(Box::new(sdk::AmdCatalogue::of_chip(sdk, chip)?))
    }

    fn run_demo(&self) -> Result<(), Problem> {
        demo::run()
    }
}

//! An AMD machine with no GPU: the real HIP and HSA runtimes on the null driver of `tests/amd`, with or without an SDK.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::fakes::{compile, fetched};
use crate::sandbox::{Go, RECORDING, Sandbox, checkout};

/// The stand-in's releases: of ROCm 6.2, 6.3 and 7.0, and one that does not exist.
const RELEASES: [u32; 4] = [400, 500, 10000, 20000];

pub struct Amd(PathBuf);

/// One way for the machine to be set up.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    folder: PathBuf,
    pub sdk: Option<PathBuf>,
    /// What makes the runtimes report to that SDK.
    preloaded: Vec<PathBuf>,
    pub is_real: bool,
    pub has_streams: bool,
}

impl Amd {
    pub fn get() -> Option<&'static Amd> {
        static AMD: OnceLock<Amd> = OnceLock::new();
        let rocm = fetched("GPU_PROF_TEST_ROCM")?;
        Some(AMD.get_or_init(|| Amd::build(&rocm)))
    }

    fn build(rocm: &Path) -> Amd {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("amd");
        let _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        // The kernel's header wants libdrm's under this name.
        for (link, target) in [("rocm", rocm.to_owned()), ("drm", rocm.join("include/libdrm"))] {
            std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
        }
        let program = "-Lrocm/lib -Wl,-rpath,$ORIGIN/rocm/lib -lamdhip64 -lhiprtc -lhsa-runtime64";
        for (output, source, flags) in [
            ("null_driver.so", "amd/null_driver.c", "-shared -isystem . -isystem drm -isystem rocm/include"),
            ("libroctx64.so.4", "amd/old_roctx.c", "-shared"),
            ("smi/libamd_smi.so.26", "amd/smi.c", "-shared"),
            ("bridge.so", "amd/bridge.c", "-shared"),
            ("hip_steps", "workloads/hip_steps.c", program),
        ] {
            compile(&folder, output, source, flags);
        }
        for release in RELEASES {
            // It is loaded first, and HIP needs its own libstdc++.
            let flags = format!("-shared -O0 -std=c++17 -DVERSION={release} -Wl,-rpath,$ORIGIN/../../rocm/lib");
            compile(&folder, &format!("{release}/lib/librocprofiler-sdk.so"), "amd/sdk.cpp", &flags);
        }
        let (amd, mut save) = (Amd(folder.clone()), Command::new(folder.join("hip_steps")));
        amd.without_sdk().set_up(save.arg("save").arg(folder.join("scale.co"))).go().exits(0);
        amd
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn without_sdk(&self) -> Machine {
        Machine { folder: self.0.clone(), ..Machine::default() }
    }

    pub fn with_stand_in(&self, release: u32) -> Machine {
        let sdk = self.0.join(format!("{release}/lib/librocprofiler-sdk.so"));
        Machine { preloaded: vec![sdk.clone()], sdk: Some(sdk), has_streams: release >= 10000, ..self.without_sdk() }
    }

    /// Each stand-in that gpu-prof knows, and the real SDK if `GPU_PROF_TEST_ROCPROFILER` names its folder.
    pub fn with_each_sdk(&self) -> Vec<Machine> {
        let real = std::env::var_os("GPU_PROF_TEST_ROCPROFILER").map(|folder| {
            let [sdk, roctx] =
                ["", "-roctx"].map(|part| Path::new(&folder).join(format!("lib/librocprofiler-sdk{part}.so")));
            let (has_streams, preloaded) =
                (sdk.with_extension("so.1").exists(), vec![self.path("bridge.so"), sdk.clone(), roctx]);
            Machine { sdk: Some(sdk), preloaded, is_real: true, has_streams, ..self.without_sdk() }
        });
        RELEASES[..3].iter().map(|&release| self.with_stand_in(release)).chain(real).collect()
    }

    pub fn each_way(&self) -> Vec<Machine> {
        [vec![self.without_sdk()], self.with_each_sdk()].concat()
    }
}

impl Machine {
    /// It has the SDK, and its runtimes were built not to report to one.
    pub fn not_reporting(self) -> Machine {
        Machine { preloaded: Vec::new(), ..self }
    }

    #[allow(clippy::print_stdout, reason = "the harness shows it if the test fails")]
    pub fn set_up<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        println!("with the SDK {:?}", self.sdk);
        let preloaded = [self.folder.join("null_driver.so")].into_iter().chain(self.preloaded.clone());
        command.env("LD_PRELOAD", Vec::from_iter(preloaded.map(OsString::from)).join(":".as_ref()));
        command.env("NULL_DRIVER_TOPOLOGY", checkout().join("tests/amd/topology")).env("HSA_ENABLE_SDMA", "0");
        command
            .env("ROCM_PATH", self.folder.join("rocm"))
            .envs(self.is_real.then(|| ("HSA_TOOLS_LIB", self.folder.join("bridge.so"))));
        command.envs(self.sdk.as_ref().map(|sdk| ("GPU_PROF_ROCPROFILER_LIBRARY", sdk)))
    }

    pub fn gpu_prof(&self, sandbox: &Sandbox, arguments: &str) -> Command {
        let mut command = sandbox.gpu_prof(arguments);
        self.set_up(&mut command);
        command
    }

    /// Runs `tests/workloads/hip_steps.c` under gpu-prof.
    pub fn run(&self, sandbox: &Sandbox, flags: &str, words: &str) -> Command {
        let mut command = self.gpu_prof(sandbox, &format!("run -o {RECORDING} {flags} --"));
        self.add_program(&mut command, words);
        command
    }

    pub fn add_program<'a>(&self, command: &'a mut Command, words: &str) -> &'a mut Command {
        command.arg(self.folder.join("hip_steps")).arg("load").arg(self.folder.join("scale.co"));
        command.args(words.split_whitespace())
    }

    /// The call that a kernel is joined to.
    pub fn launch(&self) -> &'static str {
        if self.preloaded.is_empty() { "hsa_signal_store_screlease" } else { "hipModuleLaunchKernel" }
    }
}

impl Sandbox {
    pub fn report(&self, report: &str, headers: &[&str]) -> Vec<String> {
        self.columns(&format!("{RECORDING} -r {report}"), headers)
    }

    /// In microseconds and in order, those of the program's own kernel. HIP has some of its own.
    pub fn durations(&self) -> Vec<f64> {
        let rows = self.report("gpu_trace --kernels scale", &["Duration (ns)"]);
        rows.iter().map(|nanos| nanos.parse::<f64>().unwrap() / 1000.0).collect()
    }
}

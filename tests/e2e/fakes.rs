//! Builds the programs and libraries of `tests/fakes`, once for a run of the tests.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::sandbox::{Sandbox, checkout};

/// Where the test harness cannot hide it.
pub fn say_skipped(why: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let _ = writeln!(std::io::stderr(), "skipped {test}: {why}");
}

/// For what CI can always provide, so that there it is a failure.
pub fn skipped<T>(why: &str) -> Option<T> {
    assert!(std::env::var_os("CI").is_none(), "{why}");
    say_skipped(why);
    None
}

pub fn fetched(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).or_else(|| skipped("it needs what `cargo xtask test` fetches"))
}

/// Runs `script` under gpu-prof, with PyPI's `nvtx` at hand.
pub fn python(sandbox: &Sandbox, flags: &str, script: &str) -> Option<Command> {
    sandbox.write("script.py", script);
    let mut command = sandbox.run(&format!("{flags} -- python3 script.py"));
    command.env("PYTHONPATH", fetched("GPU_PROF_TEST_PYTHONPATH")?);
    Some(command)
}

/// In `folder`, from a source under `tests`.
pub fn compile(folder: &Path, output: &str, source: &str, flags: &str) {
    std::fs::create_dir_all(folder.join(output).parent().unwrap()).unwrap();
    let mut compile = Command::new(if source.ends_with(".c") { "cc" } else { "c++" });
    compile.current_dir(folder).args(["-O1", "-Wall", "-Wextra", "-fPIC", "-pthread", "-o", output]);
    compile.args(std::env::var_os("CI").map(|_| "-Werror"));
    compile.arg(checkout().join("tests").join(source)).args(flags.split(' ')).arg("-ldl");
    assert!(compile.status().unwrap().success(), "{compile:?}");
}

pub struct Fakes(PathBuf);

impl Fakes {
    pub fn get() -> Option<&'static Fakes> {
        static FAKES: OnceLock<Fakes> = OnceLock::new();
        let cuda = fetched("GPU_PROF_TEST_CUDA")?;
        Some(FAKES.get_or_init(|| Fakes::build(&cuda.join("include"))))
    }

    fn build(include: &Path) -> Fakes {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fakes");
        std::fs::create_dir_all(&folder).unwrap();
        let _ = std::fs::remove_file(folder.join("include"));
        std::os::unix::fs::symlink(include, folder.join("include")).unwrap();
        for (output, source, flags) in [
            ("driver/libcuda.so.1", "driver.c", "-shared -Wl,-soname,libcuda.so.1"),
            ("driver/libtorch_cpu.so", "autograd.c", "-shared -Wl,-soname,libtorch_cpu.so driver/libcuda.so.1"),
            ("driver/libc10.so", "c10.c", "-shared -Wl,-soname,libc10.so"),
            ("driver/libc10_cuda.so", "c10.c", "-shared -DALLOCATOR driver/libc10.so driver/libcuda.so.1"),
            (
                "driver/libc10_cuda_silent.so",
                "c10.c",
                "-shared -DALLOCATOR -DSILENT driver/libc10.so driver/libcuda.so.1",
            ),
            ("counters.o", "counters.cpp", "-c -fno-exceptions"),
            ("graphs.o", "graphs.c", "-c"),
            ("pc_sampling.o", "pc_sampling.c", "-c"),
            (
                "cupti/libcupti.so.13",
                "cupti.c",
                "-shared -Wl,-soname,libcupti.so.13 counters.o graphs.o pc_sampling.o driver/libcuda.so.1",
            ),
            ("old/libcupti.so.12", "cupti.c", "-shared -DBEFORE_12_6 graphs.o driver/libcuda.so.1"),
            ("crippled/libcupti.so.13", "cupti.c", "-shared -DCRIPPLED graphs.o driver/libcuda.so.1"),
            (
                "11.8/libcupti.so",
                "cupti.c",
                "-shared -DBEFORE_12_6 -Wl,-soname,libcupti.so.11.8 graphs.o driver/libcuda.so.1",
            ),
            (
                "libclient.so",
                "client.c",
                "-shared cupti/libcupti.so.13 -Wl,-soname,libclient.so,-z,now,-rpath,$ORIGIN/cupti",
            ),
            ("puppet", "puppet.c", "driver/libcuda.so.1 -Wl,-z,now,-rpath,$ORIGIN"),
            (
                "with-client",
                "puppet.c",
                "driver/libcuda.so.1 -Wl,--no-as-needed libclient.so -Wl,-rpath,$ORIGIN,-rpath-link,cupti",
            ),
            ("nvml/libnvidia-ml.so.1", "nvml.c", "-shared -Wl,-soname,libnvidia-ml.so.1"),
            ("markers", "markers.cpp", "-Wno-missing-field-initializers"),
            ("nccl", "nccl.c", "driver/libcuda.so.1"),
            ("preload.so", "preload.c", "-shared"),
        ] {
            compile(&folder, output, &format!("fakes/{source}"), &format!("-isystem include {flags}"));
        }
        Fakes(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Runs one of the programs under gpu-prof, on a machine with the fake driver and CUPTI.
    pub fn run(&self, sandbox: &Sandbox, flags: &str, program: &str, words: &str) -> Command {
        let mut command = sandbox.run(flags);
        command.arg("--").arg(self.path(program)).args(words.split_whitespace());
        command.envs(self.machine());
        command
    }

    pub fn machine(&self) -> [(&str, PathBuf); 2] {
        [("LD_LIBRARY_PATH", self.path("driver")), ("GPU_PROF_CUPTI_LIBRARY", self.path("cupti/libcupti.so.13"))]
    }

    pub fn puppet(&self, sandbox: &Sandbox, flags: &str, words: &str) -> Command {
        self.run(sandbox, flags, "puppet", words)
    }
}

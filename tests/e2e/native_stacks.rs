//! `--trace native-stacks` on real programs, which launch on the fake driver. A kernel's name marks the line of its launch.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, SystemTime};

use gpu_prof_core::{Batch, Kinds, OUTER_FRAMES, Run, Stack};
use gpu_prof_import::Reading;
use gpu_prof_strings::text::stable_hash;
use gpu_prof_trace::{Clocks, Filter, Trace};

use crate::fakes::Fakes;
use crate::sandbox::{Go, RECORDING, Ran, Sandbox};

const DRIVER_H: &str = r#"
#ifdef __cplusplus
extern "C" {
#endif
int cuInit(unsigned), cuLaunchKernel(const char*, unsigned, unsigned, unsigned, unsigned);
#ifdef __cplusplus
}
#endif
#define LAUNCH(name) cuLaunchKernel(name, 1, 1, 1, 1)
"#;

const C: &str = r#"#include "driver.h"
static inline int step(void) {
  return LAUNCH("inner") + 1;
}
int main(void) {
  cuInit(0);
  LAUNCH("outer");
  return step() != 1;
}
"#;

/// Its first lines are what nvcc makes of a kernel `app::scale(int)`.
const CPP: &str = r#"#include <algorithm>
#include <thread>
#include "driver.h"
#line 1 "/tmp/tmpxft_0-6_app.cudafe1.stub.c"
static int __device_stub__ZN3app5scaleEi(int) { return LAUNCH("scale") + 1; }
#line 7 "app.cpp"
namespace app {
int scale(int by) { return __device_stub__ZN3app5scaleEi(by); }
template <class T> struct Model {
  __attribute__((noinline)) T step() {
    return scale(2) + 1;  // "scale"
  }
};
}
int main() {
  cuInit(0);
  const char* names[] = {"through" "_std"};
  std::thread([] { LAUNCH("on_thread");  asm(""); }).join();
  std::count_if(names, names + 1, [](const char* name) { return LAUNCH(name); });  // "through_std"
  return app::Model<int>().step() != 2;
}
"#;

const RUST: &str = r#"unsafe extern "C" {
    safe fn cuInit(flags: u32) -> i32;
    safe fn cuLaunchKernel(name: *const std::ffi::c_char, blocks: u32, y: u32, z: u32, threads: u32) -> i32;
}
fn step() -> i32 {
    cuLaunchKernel(c"inner".as_ptr(), 1, 1, 1, 1) + 1
}
fn main() {
    cuInit(0);
    assert_eq!((0..3).map(|_| step()).sum::<i32>(), 3);
}
"#;

struct Project {
    sandbox: Sandbox,
    fakes: &'static Fakes,
}

/// A recording, as every command sees it.
struct Read {
    run: Run,
    /// By the kernel's name.
    stacks: BTreeMap<String, String>,
}

impl Project {
    fn with(file: &str, source: &str) -> Option<Project> {
        let project = Project { sandbox: Sandbox::new(), fakes: Fakes::get()? };
        project.sandbox.write("driver.h", DRIVER_H);
        project.sandbox.write(file, source);
        std::os::unix::fs::symlink(project.fakes.path("driver/libcuda.so.1"), project.sandbox.path("libcuda.so"))
            .unwrap();
        Some(project)
    }

    fn shell(&self, script: &str) -> Ran {
        self.sandbox.shell(script).envs(self.fakes.machine()).go().exits(0)
    }

    fn record(&self, program: &str) -> Ran {
        self.shell(&format!("$G run --force -o {RECORDING} --trace native-stacks -- {program}"))
    }

    fn read(&self, input: &str) -> Read {
        let reading = Reading { kinds: Kinds::ALL, details: true, progress: &gpu_prof_terminal::Bar::new() };
        let (source, _) = gpu_prof_import::open(&[self.sandbox.path(input)], reading, &[]).unwrap();
        let (run, mut events) = (source.run().clone(), Batch::default());
        Trace::new(source.into(), Filter::default(), Clocks::AsRecorded).unwrap().replay(&mut events).unwrap();
        let stack_of = |kernel: &gpu_prof_core::Kernel| {
            let launch = events.calls.iter().find(|call| call.correlation == kernel.work.correlation).unwrap();
            (run.names.get(kernel.name).to_owned(), run.names.get(launch.stack).to_owned())
        };
        Read { stacks: events.kernels.iter().map(stack_of).collect(), run }
    }

    /// Checks that the user's line of each kernel is the first in `file` to name it.
    #[track_caller]
    fn has_lines_of(&self, file: &str, read: &Read, kernels: &[&str]) {
        assert_eq!(Vec::from_iter(read.stacks.keys()), kernels);
        for (kernel, stack) in &read.stacks {
            let marks = |line: &str| line.contains(&format!("\"{kernel}\"")) && !line.contains("__device_stub");
            let line = self.sandbox.read(file).lines().position(marks).unwrap() + 1;
            assert_eq!(Stack(stack).user_frame().unwrap().short_place(), format!("{file}:{line}"), "{stack}");
        }
    }
}

impl Read {
    fn functions(&self, kernel: &str) -> Vec<&str> {
        Stack(&self.stacks[kernel]).frames().map(|frame| frame.function).collect()
    }

    fn warnings(&self) -> String {
        self.run.problems.iter().map(ToString::to_string).collect()
    }

    fn has_no_lines(&self) -> bool {
        self.stacks.values().flat_map(|stack| Stack(stack).frames()).all(|frame| frame.line == 0)
    }
}

#[test]
fn c_has_its_lines_however_it_is_built() {
    let project = or_skip!(Project::with("app.c", C));
    let split = "&& objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app";
    for flags in
        ["-O0", "-O2", "-O2 -no-pie -gdwarf-4 -gz", "-O2 -gsplit-dwarf", split, &format!("-Wl,--build-id=none {split}")]
    {
        project.shell(&format!("cc -g app.c -o app -L. -lcuda {flags}"));
        project.record("./app");
        let read = project.read(RECORDING);
        project.has_lines_of("app.c", &read, &["inner", "outer"]);
        assert_eq!((&read.functions("inner")[..2], read.warnings().as_str()), (&["step", "main"][..], ""), "{flags}");
        assert_eq!(Vec::from_iter(read.run.processes[0].source_files.values()), [&stable_hash(C)]);
    }
}

#[test]
fn cpp_has_the_line_of_the_launch_and_not_that_of_a_stub_or_a_header() {
    let project = or_skip!(Project::with("app.cpp", CPP));
    for level in ["-O0", "-O2"] {
        project.shell(&format!("c++ -g {level} app.cpp -o app -pthread -L. -lcuda"));
        project.record("./app");
        let read = project.read(RECORDING);
        project.has_lines_of("app.cpp", &read, &["on_thread", "scale", "through_std"]);
        assert_eq!(read.functions("scale")[1..3], ["app::Model<int>::step", "main"]);
        assert_eq!(read.run.processes[0].source_files.len(), 1);
    }
}

#[test]
fn rust_has_its_lines_and_plain_names() {
    let project = or_skip!(Project::with("app.rs", RUST));
    for flags in ["-g", "-O -Cdebuginfo=line-tables-only"] {
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "app.rs", "-L.", "-lcuda"]).args(flags.split(' '));
        rustc.current_dir(project.sandbox.path("")).go().exits(0);
        project.record("./app");
        let read = project.read(RECORDING);
        project.has_lines_of("app.rs", &read, &["inner"]);
        assert!(read.functions("inner").contains(&"app::main"), "{}", read.stacks["inner"]);
        assert_eq!(read.run.processes[0].source_files.len(), 1);
    }
}

#[test]
fn without_debug_information_there_are_names_or_offsets_and_the_remedy() {
    let project = or_skip!(Project::with("app.c", C));
    for (flags, start) in [("", "step"), ("-g -s", "0x")] {
        project.shell(&format!("cc {flags} app.c -o app -L. -lcuda"));
        project.record("./app").says("/app has no debug information").says("Build it with -g");
        let read = project.read(RECORDING);
        let frame = Stack(&read.stacks["inner"]).user_frame().unwrap();
        assert!(frame.function.starts_with(start) && frame.short_place() == "app" && read.has_no_lines(), "{frame}");
    }
    project.shell("mv app python3.12");
    project.record("./python3.12");
    assert_eq!(project.read(RECORDING).warnings(), "", "nobody rebuilds the interpreter");
    project.shell(&format!("eval \"$($G env --force -o {RECORDING} --trace native-stacks)\" && ./python3.12"));
    project.shell("rm python3.12");
    assert_eq!(project.read(RECORDING).warnings(), "", "nor has it on another machine");
}

#[test]
fn lines_outlive_a_rebuild_and_a_merged_file_needs_no_binary() {
    let project = or_skip!(Project::with("app.c", C));
    project.shell("cc -g app.c -o app -L. -lcuda");
    project.record("./app");
    project.sandbox.write("moved.c", format!("\n\n{C}"));
    project.shell(&format!("cc -g moved.c -o app -L. -lcuda && $G merge {RECORDING} -o merged.gpuprof"));
    let rebuilt = project.read(RECORDING);
    project.shell("rm app");
    for read in [rebuilt, project.read("merged.gpuprof")] {
        project.has_lines_of("app.c", &read, &["inner", "outer"]);
        assert_eq!((read.warnings().as_str(), read.run.processes[0].source_files.len()), ("", 1));
        assert!(!read.run.names.iter().any(|(_, text)| Stack(text).has_addresses()));
    }
}

#[test]
fn with_no_launcher_at_the_end_lines_are_looked_up_later_but_never_in_another_build() {
    let project = or_skip!(Project::with("app.c", C));
    project.sandbox.write("moved.c", format!("\n\n{C}"));
    for flags in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        project.shell(&format!("cc -g {flags} app.c -o app -L. -lcuda"));
        project.shell(&format!("eval \"$($G env --force -o {RECORDING} --trace native-stacks)\" && ./app"));
        project.has_lines_of("app.c", &project.read(RECORDING), &["inner", "outer"]);
        for (change, why) in
            [(&*format!("cc -g {flags} moved.c -o app -L. -lcuda"), "has been rebuilt"), ("rm app", "cannot be read")]
        {
            project.shell(change);
            let read = project.read(RECORDING);
            assert!(read.has_no_lines() && read.functions("inner")[0].starts_with("0x"), "{:?}", read.stacks);
            assert!(read.run.problems.len() == 1 && read.warnings().contains(why), "{}", read.warnings());
        }
    }
}

#[test]
fn a_source_that_is_newer_than_its_binary_may_not_be_quoted() {
    let project = or_skip!(Project::with("app.c", C));
    project.shell("cc -g app.c -o app -L. -lcuda");
    let source = std::fs::File::open(project.sandbox.path("app.c")).unwrap();
    source.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    project.record("./app");
    let read = project.read(RECORDING);
    project.has_lines_of("app.c", &read, &["inner", "outer"]);
    assert_eq!(read.run.processes[0].source_files, BTreeMap::new());
}

#[test]
fn a_library_at_the_address_of_an_unloaded_one_has_its_own_lines() {
    let program = r#"#include <dlfcn.h>
        #include "driver.h"
        int main(int count, char** paths) {
          cuInit(0);
          for (int at = 1; at < count; at++) {
            void* library = dlopen(paths[at], RTLD_NOW);
            void (*step)(void) = dlsym(library, "step");
            step(), dlclose(library);
          }
        }"#;
    let project = or_skip!(Project::with("app.c", program));
    for name in ["one", "two"] {
        project.sandbox.write(
            &format!("{name}.c"),
            "#include \"driver.h\"\nchar* name(void);\nvoid step(void) { LAUNCH(name()); }",
        );
        project.shell(&format!("cc -g -shared -fPIC {name}.c -o {name}.so"));
    }
    // The fake keeps a kernel's name until its record is read, so that cannot lie in the library.
    project.sandbox.write("name.c", r#"char* name(void) { static int calls; return calls++ ? "two" : "one"; }"#);
    project.shell("cc -g -rdynamic app.c name.c -o app -L. -lcuda -ldl");
    project.record("./app ./one.so ./two.so");
    let read = project.read(RECORDING);
    let places = read.stacks.values().map(|stack| Stack(stack).user_frame().unwrap().short_place());
    assert_eq!(Vec::from_iter(places), ["one.c:3", "two.c:3"]);
}

#[test]
fn a_deep_stack_keeps_its_inner_frames_and_one_at_exit_is_whole() {
    let program = r#"#include <stdlib.h>
        #include "driver.h"
        static void last(void) { LAUNCH("at_exit"); }
        static void descend(int left) { left ? descend(left - 1) : (void)LAUNCH("deep"); }
        int main(void) { cuInit(0), descend(5000), atexit(last); }"#;
    let project = or_skip!(Project::with("app.c", program));
    project.shell("cc -g app.c -o app -L. -lcuda");
    project.record("./app");
    let read = project.read(RECORDING);
    project.has_lines_of("app.c", &read, &["at_exit", "deep"]);
    assert_eq!(Stack(&read.stacks["deep"]).frames().next_back(), Some(OUTER_FRAMES));
}

#[test]
fn pythons_frames_follow_those_of_the_library_that_it_calls() {
    let project = or_skip!(Project::with("app.c", C));
    project.sandbox.write("script.py", "import ctypes\nctypes.CDLL('./app.so').main()\n");
    project.shell("cc -g -shared -fPIC app.c -o app.so -L. -lcuda");
    project.record("python3 script.py");
    let read = project.read(RECORDING);
    project.has_lines_of("app.c", &read, &["inner", "outer"]);
    assert_eq!(Stack(&read.stacks["inner"]).frames().next_back().unwrap().short_place(), "script.py:2");
    assert!(!read.stacks["inner"].contains("_PyEval"), "{}", read.stacks["inner"]);
}

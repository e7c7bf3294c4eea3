//! `gpu-prof view` as a command, and what starts the checks of its page in Chromium and Firefox.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::fakes::{fetched, skipped};
use crate::sandbox::{Go, Sandbox};

/// The GPU is idle from 0.3 ms to 2.3 ms, and then runs one kernel for 6 ms.
pub const SMALL: &str = "range step
    repeat 3
        kernel small 100us
    end
    sync
    cpu 2ms
    range '</script><b>'
        kernel _ZN3zoo5scaleIfEEvPT_S1_ 6ms grid=8x2
    end
    range '<!--'
        kernel tail 800us
    end
    range 'a\u{2028}b\u{202e}c'
        kernel tail 1ms
    end
    range '<img src=x>'
        sync
    end
end
drop 5";

/// The folder of the scripts that drive the browsers.
pub fn browser_tests() -> Option<PathBuf> {
    let folder = fetched("GPU_PROF_TEST_BROWSER")?;
    let find = "const { BROWSERS, find } = await import('./browsers.js'); process.exit(BROWSERS.every(find) ? 0 : 1)";
    let found = Command::new("node").args(["--input-type=module", "--eval", find]).current_dir(&folder).go();
    if found.status == Some(0) {
        Some(folder)
    } else {
        skipped("it needs Node 20, and chromium and firefox on the PATH or in CHROMIUM and FIREFOX")
    }
}

pub fn check_in_browsers(sandbox: &Sandbox, scripts: PathBuf, pages: &str) {
    sandbox.command("node").arg(scripts.join("check.js")).args(pages.split(' ')).go().exits(0);
}

/// On a machine with no display.
fn view(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.gpu_prof(&format!("view {arguments}"));
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("BROWSER");
    command
}

fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.simulate(SMALL, "").exits(0);
    sandbox
}

fn line_with(sandbox: &Sandbox, file: &str) -> String {
    format!("{}\n", sandbox.path(file).canonicalize().unwrap().display())
}

#[test]
fn with_no_display_the_path_is_printed() {
    let sandbox = recorded();
    let ran = view(&sandbox, "out.gpuprof").go().exits(0).says("SIMULATED").says("5 records").says("no display");
    ran.says("Wrote out.html: 6 kernels").prints(&line_with(&sandbox, "out.html"));
    let piped = view(&sandbox, "out.gpuprof -o -").go().exits(0);
    assert!(piped.stdout == sandbox.read("out.html") && !piped.stderr.contains("display"), "{}", piped.stderr);
}

#[test]
fn a_page_replaces_nothing_unasked_and_is_not_written_twice() {
    let sandbox = recorded();
    sandbox.write("out.html", "mine");
    view(&sandbox, "out.gpuprof").go().exits(0).says("Wrote out-2.html");
    view(&sandbox, "out.gpuprof").go().exits(0).says("Kept").prints(&line_with(&sandbox, "out-2.html"));
    view(&sandbox, "out.gpuprof --kernels tail").go().exits(0).says("Wrote out-3.html: 2 kernels");
    view(&sandbox, "out.gpuprof -o out.html").go().exits(1).says("--force");
    assert_eq!(sandbox.read("out.html"), "mine");
    view(&sandbox, "out.gpuprof --force").go().exits(0).says("Wrote out.html");
    assert!(sandbox.read("out.html") == sandbox.read("out-2.html"));

    sandbox.gpu_prof("merge out.gpuprof -o all.gpuprof").go().exits(0);
    view(&sandbox, "all.gpuprof -o all.gpuprof --force").go().exits(1).says("is one of the inputs");
}

#[test]
fn the_browser_is_given_the_page_and_is_not_waited_for() {
    let sandbox = recorded();
    // It ends only once the test has seen gpu-prof end, or the sandbox is gone.
    let script =
        "#!/bin/sh\nprintf '%s\\n' \"$@\" > temporary && mv temporary opened\nwhile [ -e opened ]; do sleep 0.05; done";
    let browser = sandbox.write("bin/xdg-open", script);
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let name = "a $(b); c.html";
    let opened = |variable: &str, value: &str| {
        view(&sandbox, "out.gpuprof --force -o").arg(name).env("PATH", &path).env(variable, value).go().exits(0);
        let began = Instant::now();
        while !sandbox.path("opened").exists() && began.elapsed() < Duration::from_secs(60) {
            std::thread::sleep(Duration::from_millis(10));
        }
        let arguments = sandbox.read("opened");
        std::fs::remove_file(sandbox.path("opened")).unwrap();
        arguments
    };
    assert_eq!(opened("DISPLAY", ":0"), line_with(&sandbox, name));
    assert_eq!(
        opened("BROWSER", "missing:xdg-open --new 'url=%s'"),
        format!("--new\nurl={}", line_with(&sandbox, name))
    );

    view(&sandbox, "out.gpuprof").env("BROWSER", "missing").go().exits(0).says("Cannot start missing");
    let unopened = view(&sandbox, "out.gpuprof --no-open").env("BROWSER", "missing").go().exits(0);
    assert!(!unopened.stderr.contains("Cannot start"), "{}", unopened.stderr);
}

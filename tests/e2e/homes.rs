//! A user whose home folder cannot take the agent, or anything at all.

use crate::fakes::skipped;
use crate::sandbox::{GPU_PROF, Go, Sandbox};

#[test]
fn a_home_that_is_read_only_or_noexec_stops_nothing() {
    for (options, recording) in [("ro", "tmp/demo.gpuprof"), ("noexec", "demo.gpuprof")] {
        let sandbox = Sandbox::new();
        ["home/.keep", "tmp/.keep"].iter().for_each(|name| _ = sandbox.write(name, ""));
        let at_home = |script: &str| {
            let script = format!("mount -t tmpfs -o {options} tmpfs home && cd home && {script}");
            let mut unshare = sandbox.command("unshare");
            unshare.args(["--map-root-user", "--mount", "sh", "-c", &script, GPU_PROF]);
            unshare.env_remove("XDG_CACHE_HOME").env_remove("XDG_RUNTIME_DIR");
            unshare.env("HOME", sandbox.path("home")).env("TMPDIR", sandbox.path("tmp"));
            unshare
        };
        if !at_home("true").output().is_ok_and(|output| output.status.success()) {
            return skipped("it needs `unshare` to mount a file system").unwrap_or(());
        }
        let ran = at_home(r#""$0" demo --backend mock --trace torch && "$0" doctor"#).go();
        let ran = ran.exits(0).says("420 kernels").says(recording);
        assert!(ran.stdout.contains(sandbox.path("tmp/gpu-prof-0/agent").to_str().unwrap()), "{}", ran.stdout);
    }
}

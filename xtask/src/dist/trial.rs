//! Installs gpu-prof in each way, outside the checkout, and uses it as a new user would.

use std::env::consts::ARCH;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::Packages;
use super::stage::{GLIBC, tool};
use crate::shell::{self, text};

const NOBODY: u32 = 65534;
/// It is run in the home folder. `$0` is gpu-prof, and `$1` the program.
const RECORD_AND_REPORT: &str = r#""$0" run --backend mock -- "$1" 4000 &&
    made=$(ls -d *.gpuprof "$TMPDIR"/*.gpuprof || :) && "$0" explain $made | grep -q "Estimated saving" &&
    "$0" stats $made -r ranges,kernels --format csv"#;

pub fn run() -> Result<()> {
    let (packages, trial) = (super::make(ARCH)?, Trial::new()?);
    for (extra, library) in [("cu13", "libcupti.so.13"), ("cu12", "libcupti.so.12")] {
        trial.wheel(&packages, extra, library).with_context(|| format!("the wheel with {extra}"))?;
    }
    trial.tables(&packages).context("the wheel's tables")?;
    trial.tarball(&packages).context("the tarball")?;
    trial.cargo_install().context("cargo install")
}

struct Trial {
    folder: TempDir,
    program: PathBuf,
}

impl Trial {
    fn new() -> Result<Trial> {
        let folder = TempDir::new()?;
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755))?;
        let (program, mut zig) = (folder.path().join("marker_storm"), tool("python3")?);
        zig.args(["-m", "ziglang", "cc", &format!("--target={ARCH}-linux-gnu.{GLIBC}"), "-ldl", "-o"]).arg(&program);
        zig.arg(shell::root()?.join("tests/workloads/marker_storm.c")).arg("-I").arg(shell::cuda_13()?.join("include"));
        shell::run(&mut zig)?;
        Ok(Trial { folder, program })
    }

    fn wheel(&self, packages: &Packages, extra: &str, library: &str) -> Result<()> {
        let prefix = self.folder.path().join(extra);
        shell::run(Command::new("python3").args(["-m", "venv"]).arg(&prefix))?;
        let wanted = format!("{}[{extra}]", packages.wheel.display());
        shell::output(Command::new(prefix.join("bin/pip")).args(["install", &wanted]))?;
        self.try_in_every_home(&format!("the wheel with {extra}"), &prefix)?;

        // The environment is not activated, as with pipx. The loader tells which file was opened.
        let mut plan = self.bare(prefix.join("bin/gpu-prof"));
        let plan = plan.args(["counters", "plan", "ipc", "--chip", "gh100"]).env("LD_DEBUG", "files").output()?;
        let loaded = String::from_utf8_lossy(&plan.stderr);
        let loaded = loaded.lines().find(|line| line.contains("calling init") && line.ends_with(library));
        let is_own = loaded.is_some_and(|line| line.contains(&*prefix.to_string_lossy()));
        ensure!(plan.status.success() && is_own, "it ended with {}, and had loaded {loaded:?}", plan.status);
        println!("ok    the wheel with {extra} plans counters with its own {library}");

        let script =
            "import gpu_prof_counters as c\ntry: c.Counters('ipc', 999)\nexcept c.CountersError as e: print(e)";
        let refusal = text(self.bare(prefix.join("bin/python")).args(["-c", script]))?;
        ensure!(!refusal.is_empty() && !refusal.contains("libgpu_prof_counters"), "the library said: {refusal}");
        println!("ok    its Python library loads, and says of device 999: {}", refusal.trim());
        Ok(())
    }

    /// The environment is not activated, so the package has to find its own command.
    fn tables(&self, packages: &Packages) -> Result<()> {
        let (prefix, root) = (self.folder.path().join("tables"), shell::root()?);
        shell::run(Command::new("python3").args(["-m", "venv"]).arg(&prefix))?;
        let wanted = format!("{}[tables]", packages.wheel.display());
        shell::output(Command::new(prefix.join("bin/pip")).args(["install", &wanted, "pandas", "polars", "duckdb"]))?;
        let json = |command: &mut Command| {
            let printed = shell::output(command.arg(root.join("tests/walkthroughs/train.gpuprof")))?;
            anyhow::Ok(serde_json::from_slice::<Value>(&printed)?)
        };
        let seen = json(self.bare(prefix.join("bin/python")).arg(root.join("tests/readers/package.py")))?;
        let rows = json(self.bare(prefix.join("bin/gpu-prof")).args(["stats", "-r", "kernels", "--format=json"]))?;
        let total = |row: &Value| Some((row["Name"].as_str()?.to_owned(), row["Total Time (ns)"].clone()));
        let totals = Map::from_iter(rows.as_array().into_iter().flatten().filter_map(total));
        ensure!(!totals.is_empty() && seen["totals"] == json!([totals, totals, totals]), "{}", seen["totals"]);
        println!("ok    pandas, Polars and DuckDB have the totals of stats for {} kernels", totals.len());
        Ok(())
    }

    fn tarball(&self, packages: &Packages) -> Result<()> {
        let (prefix, root) = (self.folder.path().join("tarball"), shell::root()?);
        std::fs::create_dir(&prefix)?;
        shell::run(
            Command::new("tar").args(["--strip-components=1", "-xf"]).arg(&packages.tarball).current_dir(&prefix),
        )?;
        self.try_in_every_home("the tarball", &prefix)?;

        let script = r#"set -e
            bin/gpu-prof doctor | grep -q "$PWD/lib/gpu-prof/libgpu_prof_agent.so"
            cc -shared -fPIC -I include -o libcount.so share/doc/gpu-prof/examples/plugins/c/count_events.c
            bin/gpu-prof export "$0" --sink ./libcount.so | grep -qx 'kernels 32'
            echo 'int main(void) { return gpu_prof_counters_available(999) || !*gpu_prof_counters_error(); }' |
                cc -include include/gpu_prof_counters.h -x c - -L lib -lgpu_prof_counters
            LD_LIBRARY_PATH=lib ./a.out
            man -M share/man gpu-prof-run | grep -q -- --flush-interval
            . share/bash-completion/completions/gpu-prof
            COMP_WORDS=(gpu-prof run --flu) COMP_CWORD=2; $(complete -p gpu-prof | grep -o '_gpu[a-z_-]*') gpu-prof --flu run
            [[ $COMPREPLY == --flush-interval ]]"#;
        let recording = root.join("tests/recordings/version-1.gpuprof");
        shell::output(self.bare("bash").args(["-xc", script]).arg(recording).current_dir(&prefix))?;
        println!("ok    the tarball's agent, headers, library, man pages and completions work");
        self.on_old_glibc(&prefix)
    }

    /// In a root folder that has CentOS 7's libraries, and no others.
    fn on_old_glibc(&self, prefix: &Path) -> Result<()> {
        let fetched = shell::conda("old-root", &format!("sysroot_{}={GLIBC}", shell::conda_platform(ARCH)))?;
        let old = fetched.context("this needs micromamba")?.join(format!("{ARCH}-conda-linux-gnu/sysroot"));
        let script = r#"set -e
            root=$PWD/old; mkdir "$root"; mount -t tmpfs tmpfs "$root"; mkdir -p "$root"/{lib64,proc,dev,tmp,opt}
            mount --bind "$0/lib64" "$root/lib64"; mount --bind "$1" "$root/opt"; cp "$2" "$root"
            mount --rbind /proc "$root/proc"; mount --rbind /dev "$root/dev"
            chroot "$root" /lib64/libc.so.6 | grep -q "version $3"
            chroot "$root" "/lib64/ld-$3.so" --list /opt/lib/libgpu_prof_counters.so >&2
            chroot "$root" /opt/bin/gpu-prof run --backend mock -o /tmp/run -- /marker_storm 4000
            chroot "$root" /opt/bin/gpu-prof stats /tmp/run -r ranges,kernels --format csv"#;
        let mut unshare = self.bare("unshare");
        unshare.args(["--map-root-user", "--mount", "bash", "-c", script]);
        has_every_event(&text(unshare.args([&old, prefix, &self.program]).arg(GLIBC))?)?;
        println!("ok    the tarball records and reports on glibc {GLIBC}");
        Ok(())
    }

    /// It takes the last commit, and not what is uncommitted.
    fn cargo_install(&self) -> Result<()> {
        let (prefix, url) = (self.folder.path().join("cargo"), format!("file://{}", shell::root()?.display()));
        let mut install = shell::cargo(&["install", "--quiet", "--locked", "--git", &url, "gpu-prof", "--root"])?;
        shell::run(install.arg(&prefix).current_dir(&self.folder))?;
        self.try_in_every_home("cargo install", &prefix)
    }

    fn try_in_every_home(&self, what: &str, prefix: &Path) -> Result<()> {
        for options in ["rw", "ro", "noexec"] {
            let scratch = TempDir::new()?;
            std::fs::set_permissions(&scratch, PermissionsExt::from_mode(0o777))?;
            // Mounting takes a namespace's root, which the second `unshare` gives up again.
            let script = format!(
                r#"mkdir "$HOME" && mount -t tmpfs -o {options} tmpfs "$HOME" && cd "$HOME" &&
                exec unshare --map-user={NOBODY} --map-group={NOBODY} sh -c "$@""#
            );
            let mut user = self.bare("unshare");
            user.args(["--map-root-user", "--mount", "sh", "-c", &script, "sh", RECORD_AND_REPORT]);
            user.arg(prefix.join("bin/gpu-prof")).arg(&self.program);
            user.env("HOME", scratch.path().join("home")).env("TMPDIR", scratch.path());
            if scratch.path().metadata()?.uid() == 0 {
                user.uid(NOBODY).gid(NOBODY);
            }
            has_every_event(&text(&mut user)?).with_context(|| format!("with a home mounted {options}"))?;
        }
        println!("ok    {what} records and reports for an ordinary user, whose home is writable, read-only or noexec");
        Ok(())
    }

    /// With nothing of this shell's environment.
    fn bare(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin").current_dir(&self.folder);
        command
    }
}

/// The program's own ranges, and the simulated kernels.
fn has_every_event(reports: &str) -> Result<()> {
    let has_ranges =
        reports.lines().any(|row| row.ends_with(":model.layers.11.self_attention") && row.contains(",1000,"));
    ensure!(has_ranges && reports.contains("gemm"), "the reports are:\n{reports}");
    Ok(())
}

//! `top` in a real terminal, which is tmux's.

use gpu_prof_core::MemoryPool;

use crate::fakes::skipped;
use crate::sandbox::{GPU_PROF, Go, Sandbox};
use crate::top::{Job, Running, assert_has, eventually};

/// A shell on 80 by 24, on a server of its own.
struct Terminal<'a>(&'a Sandbox);

impl Terminal<'_> {
    fn open(sandbox: &Sandbox) -> Option<Terminal<'_>> {
        sandbox.command("tmux").arg("-V").output().ok().or_else(|| skipped("it needs tmux"))?;
        let terminal = Terminal(sandbox);
        terminal.tmux(&["-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "PS1='ready> ' exec sh -i"]);
        terminal.shows(&["ready>"]);
        Some(terminal)
    }

    fn command(&self) -> std::process::Command {
        let mut tmux = self.0.command("tmux");
        tmux.env("G", GPU_PROF).env_remove("TMUX").env("SHELL", "/bin/sh").args(["-u", "-S"]).arg(self.0.path("tmux"));
        tmux
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        self.command().args(arguments).go().exits(0).stdout
    }

    fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    fn run(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    #[track_caller]
    fn shows(&self, parts: &[&str]) -> String {
        eventually(|| self.tmux(&["capture-pane", "-p"]), |screen| parts.iter().all(|part| screen.contains(part)))
    }

    /// Whether it has the alternate screen, a cursor and wrapped lines, and the modes of its tty.
    fn modes(&self) -> String {
        let tty = self.tmux(&["display", "-p", "#{pane_tty}"]);
        let of_tty = self.0.command("stty").args(["-g", "-F", tty.trim()]).go().exits(0).stdout;
        self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"]) + &of_tty
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command().arg("kill-server").output();
    }
}

#[test]
fn it_follows_a_job_to_its_end_and_restores_the_terminal_on_every_way_out() {
    let sandbox = Sandbox::new();
    let terminal = or_skip!(Terminal::open(&sandbox));
    let (job, before) = (Job::start(&mut sandbox.run("--backend mock -- cat")), terminal.modes());
    eventually(|| sandbox.gpu_prof("top out.gpuprof").go().stdout, |own| own.contains("gemm"));
    let start = || {
        terminal.run(r#"clear; sh -c 'echo $$ > pid; exec "$G" top out.gpuprof'"#);
        terminal.shows(&["1 process running", "SIMULATED", "model.py:44 in forward", "gemm_128x128", "q quits"]);
        assert!(terminal.modes().starts_with("1 0 0"));
    };
    let has_left = |status: &str| {
        eventually(|| terminal.modes(), |modes| modes == before);
        terminal.run("echo status $?");
        assert!(!terminal.shows(&[&format!("status {status}")]).contains("gemm"));
    };
    for key in ["q", "C-c"] {
        start();
        terminal.press(key);
        has_left("0");
    }
    for (signal, status) in [("TERM", "143"), ("HUP", "129")] {
        start();
        sandbox.shell(&format!("kill -s {signal} $(cat pid)")).go().exits(0);
        has_left(status);
    }
    start();
    terminal.press("C-z");
    terminal.shows(&["Stopped"]);
    assert_eq!(terminal.modes(), before);
    terminal.run("fg");
    job.end().exits(0);
    terminal.shows(&["the job has ended", "exit 0"]);
    terminal.press("q");
    has_left("0");

    terminal.run("clear; $G top out.gpuprof --once");
    terminal.shows(&["gemm_128x128", "\nready>"]);
}

#[test]
fn of_64_ranks_each_can_be_chosen_at_any_size_and_names_stay_text() {
    let sandbox = Sandbox::new();
    let terminal = or_skip!(Terminal::open(&sandbox));
    for rank in 0..64 {
        let mut own = Running::new(&sandbox, "job", rank);
        own.kernels(&format!("of_{rank}_\x1b]2;taken\x07\x1b[2J"), 99_000_000_000, 10_000_000, 50);
        own.samples(99_000_000_000, [97.0, 61e9, 612.0, 64.0, 1980.0, 2619.0]).pool(1, MemoryPool::Blocks, 1 << 35);
    }
    terminal.run("$G top out.gpuprof");
    let screen = terminal.shows(&["64 ranks running", r"of_0_\u{1b}]2;taken\u{7}\u{1b}[2J", "(rows 1-"]);
    assert_has(&screen, &["Step time", "612 W", "memory clock 2619 MHz"]);
    assert!(!screen.contains('…') && !terminal.tmux(&["display", "-p", "#{pane_title}"]).contains("taken"), "{screen}");
    for (key, rank) in [("Down", 1), ("PageDown", 9), ("End", 63), ("Down", 63), ("Up", 62)] {
        terminal.press(key);
        terminal.shows(&[&format!("Rank {rank} on"), &format!("of_{rank}_"), &format!("\n{rank:4}  running")]);
    }
    let resize = |columns: &str, rows: &str| terminal.tmux(&["resize-window", "-x", columns, "-y", rows]);
    resize("160", "90");
    terminal.shows(&["Memory clock", "\n   0  ", "\n  63  ", "of_62_"]);
    for (columns, rows) in [("30", "8"), ("2", "2")] {
        resize(columns, rows);
        terminal.press("Up");
        eventually(|| terminal.tmux(&["capture-pane", "-p"]), |screen| screen.lines().last().unwrap().starts_with('q'));
    }
    resize("80", "24");
    terminal.shows(&["Rank 60 on", "q quits"]);
    terminal.press("q");
    terminal.shows(&["ready>"]);
    terminal.run("$G top out.gpuprof --rank 40");
    terminal.shows(&["Rank 40 on"]);
}

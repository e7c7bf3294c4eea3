//! A signal meant to end the program goes to the program, and gpu-prof lives to print the summary.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
/// For this long after the program's end, a signal is taken to have been meant for it.
const AFTERMATH: Duration = Duration::from_secs(1);

pub struct Relay(SignalsInfo<WithRawSiginfo>);

impl Relay {
    /// Signals wait here until [`Self::to`] names the program.
    pub fn listen() -> io::Result<Relay> {
        // SIGCHLD too, because no exit status can be had while that is ignored.
        SignalsInfo::new(PASSED_ON.into_iter().filter(|&signal| !is_ignored(signal)).chain([SIGCHLD])).map(Relay)
    }

    /// Once the program has ended, the time of that goes into the cell that this returns.
    pub fn to(mut self, program: Pid) -> Arc<OnceLock<Instant>> {
        let ended = Arc::new(OnceLock::<Instant>::new());
        let seen_ended = ended.clone();
        std::thread::spawn(move || {
            for info in self.0.forever().filter(|info| info.si_signo != SIGCHLD) {
                // The terminal sends its keys' signals to the program as well.
                let from_keyboard = info.si_code > 0 && [SIGINT, SIGQUIT].contains(&info.si_signo);
                match (seen_ended.get(), Signal::from_named_raw(info.si_signo)) {
                    (None, Some(signal)) if !from_keyboard => _ = kill_process(program, signal),
                    (Some(end), _) if end.elapsed() > AFTERMATH => {
                        _ = signal_hook::low_level::emulate_default_handler(info.si_signo)
                    }
                    _ => {}
                }
            }
        });
        ended
    }
}

/// Makes a write past `ulimit -f` an error that can be explained.
pub fn survive_file_size_limit() {
    if !is_ignored(SIGXFSZ) {
        let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    }
}

/// A signal that is ignored, as under nohup, must stay so for the program. A handler here would undo that.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

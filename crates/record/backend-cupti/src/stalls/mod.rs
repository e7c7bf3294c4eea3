//! Samples the program counters of each context, beside the trace.
//!
//! Sampling goes on between windows, and what it finds there is thrown away: CUPTI's start and stop slow every launch,
//! and deadlock against other threads' launches.

mod modules;
mod problems;
mod quiet;
mod tally;
mod trial;

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use cupti_sys::*;
use gpu_prof_core::{Fact, Host, LaunchCounting, Nanos, Problem, Span, StallSampling, Urgency};
use gpu_prof_cubin::Cubin;
use gpu_prof_metrics::LaunchFilter;
use gpu_prof_system::guest::lock;
use gpu_prof_system::monotonic_now;
use modules::Modules;
use quiet::Quiet;
use tally::{Setting, Tally};
pub use trial::check;

use crate::ffi::{Cupti, Hit, PcSampler, PcSampling, Status, Totals, checksum, subscriber};

/// A period is two to this power, in cycles. An H100 then takes two million samples a second, and overflows at a hundred.
const USUAL_EXPONENT: u32 = 17;
const LAST_EXPONENT: u32 = 24;
/// CUPTI hands a sample over within this time, but for the last few before the GPU goes idle.
const DELAY: Nanos = 100_000_000;
/// A flush learns of work in flight only when that has been there for this long.
const AFTER_WINDOW: Nanos = 200_000_000;
/// Each try holds the program's launches up.
const BETWEEN_RESTARTS: Nanos = 10_000_000_000;
const LOCK_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Stalls {
    api: PcSampling,
    host: Arc<dyn Host>,
    first_exponent: u32,
    pub quiet: Quiet,
    /// No CUPTI function is called under this lock or the next.
    modules: Mutex<Modules>,
    window: Mutex<Window>,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
struct Window {
    is_open: bool,
    /// Until then, work of the last one may be running.
    ends: Nanos,
}

struct State {
    contexts: Vec<Context>,
    tally: Tally,
}

struct Context {
    handle: usize,
    setting: Setting,
    /// `None` once it has failed.
    sampler: Option<PcSampler>,
    /// After an overflow, CUPTI gives nothing more until it is started again.
    restart_at: Option<Nanos>,
    fetched_at: Nanos,
    overflows: u32,
    totals: Totals,
}

impl Stalls {
    pub fn new(cupti: &Arc<Cupti>, asked: StallSampling, host: Arc<dyn Host>) -> Result<Stalls, Problem> {
        let api = PcSampling::of(cupti).ok_or_else(|| problems::lacks_the_api(cupti))?;
        let filter = LaunchFilter::new(&LaunchCounting { kernels: asked.kernels, ..LaunchCounting::default() })?;
        Ok(Stalls {
            api,
            host,
            first_exponent: asked.period.and_then(u32::checked_ilog2).unwrap_or(USUAL_EXPONENT),
            quiet: Quiet::new(cupti),
            modules: Mutex::default(),
            window: Mutex::new(Window { is_open: false, ends: Nanos::MIN }),
            state: Mutex::new(State { contexts: Vec::new(), tally: Tally::new(filter) }),
        })
    }

    /// Once CUPTI has its subscriber.
    pub fn watch(&self) {
        self.api.use_our_checksum();
        subscriber::watch(&self.api.cupti, self.quiet.calls());
        subscriber::watch_resource(&self.api.cupti, CUPTI_CBID_RESOURCE_MODULE_LOADED);
        subscriber::watch_resource(&self.api.cupti, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    }

    pub fn switch(&self, is_open: bool) {
        *lock(&self.window) = Window { is_open, ends: monotonic_now() + AFTER_WINDOW };
    }

    pub fn context_created(&self, handle: usize) {
        let setting = Setting { device: self.api.cupti.device_id(handle).unwrap_or(0), exponent: self.first_exponent };
        let (sampler, fetched_at) = (self.start(handle, setting), monotonic_now());
        // CUPTI's threads must end before the libraries that it has just loaded are torn down.
        self.host.stop_first_at_exit();
        if let Some(mut state) = self.state_in_callback() {
            let (restart_at, overflows, totals) = Default::default();
            state.contexts.push(Context { handle, setting, sampler, restart_at, fetched_at, overflows, totals });
        }
    }

    pub fn context_ends(&self, handle: usize) {
        let Some(mut state) = self.state_in_callback() else { return };
        let State { contexts, tally } = &mut *state;
        for mut context in contexts.extract_if(.., |own| own.handle == handle) {
            self.fetch(&mut context, tally);
            self.quiet.hold(&|| true, |_| self.disable(&mut context, tally));
        }
    }

    pub fn module_loaded(&self, bytes: &[u8]) {
        let (checksum, now) = (checksum(bytes), monotonic_now());
        let is_known = lock(&self.modules).load_again(checksum, now);
        let Some(cubin) = (!is_known).then(|| Cubin::parse(bytes)).flatten() else { return };
        let crc = self.api.crc_of(bytes).ok();
        let has_room = lock(&self.modules).add(checksum, crc, cubin, now);
        if !has_room {
            self.report(problems::too_much_code());
        }
    }

    pub fn module_unloads(&self, bytes: &[u8]) {
        let checksum = checksum(bytes);
        lock(&self.modules).unload(checksum, monotonic_now());
    }

    /// `is_busy` says that work which was launched in a window has not finished, and `is_idle` asks anew.
    pub fn flush(&self, urgency: Urgency, is_busy: bool, is_idle: &dyn Fn() -> bool) {
        let (State { contexts, tally }, now) = (&mut *lock(&self.state), monotonic_now());
        if is_busy {
            lock(&self.window).ends = now + AFTER_WINDOW;
        }
        for context in contexts {
            self.fetch(context, tally);
            // Only in a window does the trace tell whether the GPU is idle.
            if context.restart_at.is_some_and(|time| time <= now) && lock(&self.window).is_open {
                context.restart_at = Some(now + BETWEEN_RESTARTS);
                self.quiet.hold(is_idle, |is_quiet| is_quiet.then(|| self.restart(context)));
            }
        }
        if urgency == Urgency::Now || tally.is_due(now) {
            tally.write(now, &self.modules, &*self.host);
            lock(&self.modules).forget_unloaded_before(now - 10 * DELAY);
        }
    }

    /// To disable sampling waits for the GPU, so the last samples are given up unless that `is_idle` soon.
    pub fn stop(&self, is_idle: &dyn Fn() -> bool) {
        let State { contexts, tally } = &mut *lock(&self.state);
        if !contexts.is_empty() {
            self.quiet.hold(is_idle, |is_quiet| {
                for mut context in contexts.drain(..) {
                    self.fetch(&mut context, tally);
                    is_quiet.then(|| self.disable(&mut context, tally));
                }
            });
        }
        tally.write(monotonic_now(), &self.modules, &*self.host);
    }

    /// The program's thread may hold a lock of the driver's that a flush is waiting for.
    fn state_in_callback(&self) -> Option<MutexGuard<'_, State>> {
        let began = Instant::now();
        loop {
            match self.state.try_lock() {
                Ok(state) => return Some(state),
                Err(TryLockError::Poisoned(error)) => return Some(error.into_inner()),
                Err(TryLockError::WouldBlock) if began.elapsed() > LOCK_TIMEOUT => return None,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    fn start(&self, handle: usize, Setting { device, exponent }: Setting) -> Option<PcSampler> {
        let failed =
            |status: &_| problems::cannot_sample(&self.api.cupti, &format!("starting on device {device}"), status);
        PcSampler::start(&self.api, handle, exponent).inspect_err(|status| self.report(failed(status))).ok()
    }

    fn restart(&self, context: &mut Context) {
        let _ = context.sampler.take().map(|sampler| sampler.stop(&mut |_| {}));
        context.setting.exponent = longer(context.setting.exponent);
        (context.sampler, context.restart_at) = (self.start(context.handle, context.setting), None);
    }

    fn fetch(&self, context: &mut Context, tally: &mut Tally) {
        let Some(mut sampler) = context.sampler.take_if(|_| context.restart_at.is_none()) else { return };
        match self.take(context, tally, |each| sampler.fetch(each)) {
            Ok(Totals { has_overflowed: false, .. }) => {}
            Ok(_) => {
                let Setting { device, exponent } = context.setting;
                (context.restart_at, context.overflows) = (Some(Nanos::MIN), context.overflows + 1);
                self.report(problems::overflowed(device, context.overflows, longer(exponent)));
            }
            Err(status) => {
                // It is kept, since it has to be disabled.
                context.restart_at = Some(Nanos::MAX);
                self.report(problems::cannot_sample(&self.api.cupti, "reading the samples", &status));
            }
        }
        context.sampler = Some(sampler);
    }

    fn disable(&self, context: &mut Context, tally: &mut Tally) {
        let Some(sampler) = context.sampler.take() else { return };
        let has_failed = self.take(context, tally, |each| sampler.stop(each)).is_err();
        let (Totals { samples, dropped, .. }, device) = (context.totals, context.setting.device);
        // That is the only sign of it: CUPTI has answered every other call with success.
        if has_failed && samples == 0 {
            self.report(problems::taken(device));
        }
        if dropped > samples / 100 {
            self.report(problems::dropped(device));
        }
    }

    /// Adds what `read` gives to the tally, if some of it may be of a window.
    fn take(
        &self,
        context: &mut Context,
        tally: &mut Tally,
        read: impl FnOnce(&mut dyn FnMut(Hit<'_>)) -> Result<Totals, Status>,
    ) -> Result<Totals, Status> {
        let (window, now) = (*lock(&self.window), monotonic_now());
        let since = std::mem::replace(&mut context.fetched_at, now);
        let span = Span::new((since - DELAY).max(self.host.started()), now);
        let is_wanted = window.is_open || since <= window.ends;
        let totals = read(&mut |hit| _ = is_wanted.then(|| tally.add(context.setting, span, &hit)))?;
        context.totals.samples += totals.samples;
        context.totals.dropped += totals.dropped;
        Ok(totals)
    }

    fn report(&self, problem: Problem) {
        self.host.report(Fact::Problem(problem));
    }
}

/// For after an overflow.
fn longer(exponent: u32) -> u32 {
    (exponent + 2).clamp(USUAL_EXPONENT, LAST_EXPONENT)
}

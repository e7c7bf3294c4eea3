//! MPI. The library that is preloaded in an MPI job hands over the program's `MPI_Init`.

use std::ffi::c_int;
use std::sync::Arc;

use gpu_prof_core::{Batch, Fact, Host as _, NameId, Nanos, Problem};
use gpu_prof_mpi::{Host, Init};
use gpu_prof_system::guest::{guarded, lock};

use super::{current, endings, slot};
use crate::queue::Message;
use crate::requests::Request;
use crate::session::Session;
use crate::source::Source;

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn GpuProfInitializeMpi(init: &Init) -> c_int {
    let host = || {
        current::settings().filter(|(settings, _)| settings.what.mpi)?;
        let session = current::session()?;
        let stacks = session.sources.iter().find(|source| source.hears_calls()).map(|own| &**own);
        Some(&*Box::leak(Box::new(Rank { session, stacks })) as &dyn Host)
    };
    // SAFETY: the preloaded library is in that call.
    let result = unsafe { gpu_prof_mpi::initialize(init, host) };
    guarded(|| slot::existing().map(|_| endings::watch_calls()));
    result
}

struct Rank {
    session: &'static Arc<Session>,
    stacks: Option<&'static dyn Source>,
}

impl Host for Rank {
    fn is_own_process(&self) -> bool {
        slot::get().and_then(|slot| slot.get()?.as_ref()).is_some_and(|own| Arc::ptr_eq(own, self.session))
    }

    fn is_in_window(&self) -> bool {
        self.session.windows.is_open()
    }

    fn intern(&self, name: &str) -> NameId {
        lock(&self.session.queue.names).intern(name)
    }

    fn call_begins(&self, time: Nanos) -> NameId {
        self.stacks.map_or(NameId(0), |own| own.comm_call_begins(&self.session.queue, time))
    }

    fn call_ends(&self, time: Nanos) {
        self.stacks.inspect(|own| own.comm_call_ends(time));
    }

    fn spare_batch(&self) -> Batch {
        self.session.queue.spare_batch()
    }

    fn submit(&self, events: Batch) {
        self.session.queue.send(Message::Events(events));
    }

    fn report(&self, problem: Problem) {
        self.session.report(Fact::Problem(problem));
    }

    fn flush(&self) {
        self.session.requests.ask(Request::Flush);
    }
}

//! Takes the calling thread's native stack inside the profiled program. It reads no symbols and no debug information:
//! `gpu-prof-symbols` does that later, outside the program.

mod binary;
mod ffi;

use std::cell::RefCell;

use gpu_prof_core::{Address, OUTER_FRAMES};

use crate::binary::{Binary, Role};
pub use crate::ffi::{NoFork, at_exit};

const MOST_FRAMES: usize = 256;
/// Those of the agent, the tracing library and the driver, and some more.
const NEAR_FRAMES: usize = 40;

thread_local! {
    /// The binaries that this thread's stacks have been in, and how many libraries had been unloaded by then.
    static KNOWN: RefCell<(usize, Vec<Binary>)> = const { RefCell::new((0, Vec::new())) };
}

/// Replaces `out` with a key for the calling thread's stack: the number of libraries unloaded so far, and then the
/// return addresses, the innermost first. So a library that takes the place of another never has its keys.
pub fn walk(out: &mut Vec<usize>) {
    let _no_fork = NoFork::begin();
    out.clear();
    // One more than is kept shows that there were more.
    out.reserve(MOST_FRAMES + 2);
    out.push(ffi::unloaded_libraries());
    ffi::return_addresses(out, MOST_FRAMES + 2);
}

/// Appends the frames of a key from [`walk`]. Call it while that stack still stands, so that its libraries are loaded.
pub fn append_frames(key: &[usize], stops_at_python: bool, stack: &mut String) {
    let Some((&unloaded, addresses)) = key.split_first() else { return };
    let (_no_fork, mut has_stopped) = (NoFork::begin(), false);
    each_call(unloaded, &addresses[..addresses.len().min(MOST_FRAMES)], |binary, call| match binary.role {
        _ if has_stopped => {}
        Role::Python if stops_at_python => has_stopped = true,
        Role::BelowTheCall => {}
        _ => Address { binary: &binary.path, build: &binary.build, offset: binary.offset_of(call) }.append_to(stack),
    });
    if addresses.len() > MOST_FRAMES && !has_stopped {
        OUTER_FRAMES.append_to(stack);
    }
}

/// A stack of the one frame that a call on this thread's stack returns to. It is empty where that frame is not wanted.
pub fn frame_of(return_address: usize) -> String {
    let (_no_fork, mut stack) = (NoFork::begin(), String::new());
    append_frames(&[ffi::unloaded_libraries(), return_address], false, &mut stack);
    stack
}

/// For each of this thread's innermost frames outside the driver, gives the name of its file and an address in that.
pub fn each_caller(mut each: impl FnMut(&str, usize)) {
    let (_no_fork, mut addresses) = (NoFork::begin(), Vec::with_capacity(NEAR_FRAMES));
    ffi::return_addresses(&mut addresses, NEAR_FRAMES);
    each_call(ffi::unloaded_libraries(), &addresses, |binary, call| {
        if binary.role != Role::BelowTheCall {
            each(binary.path.rsplit('/').next().unwrap_or_default(), call);
        }
    });
}

fn each_call(unloaded: usize, addresses: &[usize], mut each: impl FnMut(&Binary, usize)) {
    let mut visit = |known: &mut Vec<Binary>| {
        // A return address may belong to the next line, or even to the next function.
        for call in addresses.iter().map(|address| address.wrapping_sub(1)) {
            if !known.iter().any(|binary| binary.holds(call)) {
                known.extend(Binary::holding(call));
            }
            // Code that was compiled at run time is in no binary.
            known.iter().find(|binary| binary.holds(call)).inspect(|binary| each(binary, call));
        }
    };
    let with_known = KNOWN.try_with(|known| {
        let (unloaded_then, binaries) = &mut *known.borrow_mut();
        if std::mem::replace(unloaded_then, unloaded) != unloaded {
            binaries.clear();
        }
        visit(binaries);
    });
    // Destructors free GPU memory after the thread's own variables are gone.
    with_known.unwrap_or_else(|_| visit(&mut Vec::new()));
}

//! Calls from rocprofiler-sdk. Each payload is of the type that its kind and operation name, and begins with its size.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;

use gpu_prof_system::guest::guarded;
use rocprofiler_sys::*;
use zerocopy::FromBytes;

use crate::backend::{Entry, RocmBackend};
use crate::ffi::{AGENT, Agent, Callbacks, Sdk, bytes_at, tell_marker, welcome};
use crate::sdk::SDK_RECORDER;
use crate::sdk::decode::read;
use crate::{Roctx, problems, sdk};

static SDK: OnceLock<&'static Sdk> = OnceLock::new();

/// The answer to `rocprofiler_configure`, which declines with null. The version's text lies in the SDK that asks.
pub fn configure(agent: Agent, version_text: *const c_char) -> *const c_void {
    static RESULT: ConfigureResult =
        ConfigureResult { size: size_of::<ConfigureResult>(), initialize, finalize, data: 0 };
    let accepted = guarded(|| {
        let agent = welcome(agent)?;
        let sdk = gpu_prof_interpose::file_holding(version_text as usize)
            .ok_or("cannot be found".to_owned())
            .and_then(|path| Sdk::load(&path));
        let sdk = sdk.map_err(|why| (agent.report)(problems::own_sdk_unusable(&why))).ok()?;
        sdk.callbacks.get_or_init(|| callbacks(sdk));
        SDK.set(sdk).ok()
    });
    accepted.map_or(std::ptr::null(), |()| (&raw const RESULT).cast())
}

fn callbacks(Sdk { version, .. }: &Sdk) -> Callbacks {
    let on_callback =
        if version.has_ancestors() { on_callback::<1> as *const () } else { on_callback::<0> as *const () };
    let on_dispatch =
        if version.times_counters() { on_dispatch::<2> as *const () } else { on_dispatch::<0> as *const () };
    let (on_callback, on_dispatch) = (on_callback as usize, on_dispatch as usize);
    Callbacks { on_records, on_callback, on_origin_wanted, on_hsa_table, on_dispatch, on_traced_dispatch, on_trace }
}

/// A child that is forked before the GPU is opened inherits the SDK's set-up, and needs a recorder of its own.
fn recorder() -> Option<&'static sdk::Recorder> {
    SDK_RECORDER.get().or_else(|| {
        (AGENT.get()?.attach)(&RocmBackend::entered(Entry::Sdk(SDK.get()?)));
        SDK_RECORDER.get()
    })
}

extern "C" fn initialize(_: *const c_void, _: *mut c_void) -> c_int {
    guarded(recorder).map_or(-1, |_| 0)
}

extern "C" fn finalize(_: *mut c_void) {
    guarded(|| SDK_RECORDER.get().map(sdk::Recorder::finalize));
}

extern "C" fn on_hsa_table(_: u32, _: u64, _: u64, _: *mut c_void, _: u64, _: *mut c_void) {
    guarded(|| recorder().map(sdk::Recorder::hsa_started));
}

extern "C" fn on_origin_wanted(_: u64, _: u64, _: u32, _: u32, _: u64, external: &mut u64, _: *mut c_void) -> c_int {
    *external = sdk::origin();
    0
}

/// # Safety
/// `address` must be that of a record which begins with its size, and outlives the result.
unsafe fn sized<'a>(address: usize) -> &'a [u8] {
    // SAFETY: as the caller says.
    unsafe { std::slice::from_raw_parts(address as *const u8, (address as *const usize).read_unaligned()) }
}

unsafe extern "C" fn on_records(
    _: u64,
    _: u64,
    headers: *const *const RecordHeader,
    count: usize,
    _: *mut c_void,
    dropped: u64,
) {
    let record = |at| {
        // SAFETY: the SDK passes this many headers, and keeps their records until this returns.
        unsafe {
            let &RecordHeader { category, kind, payload } =
                (*headers.add(at)).as_ref().filter(|own| own.payload != 0)?;
            let bytes = match (category, kind) {
                (buffer::COUNTERS, buffer::COUNTER_VALUE) => {
                    std::slice::from_raw_parts(payload as *const u8, size_of::<CounterValue>())
                }
                _ => sized(payload),
            };
            Some((category, kind, bytes))
        }
    };
    guarded(|| SDK_RECORDER.get().map(|recorder| recorder.take((0..count).filter_map(record), dropped)));
}

extern "C" fn on_dispatch<const TIMES: usize>(
    data: CountingData<TIMES>,
    configuration: &mut u64,
    _: *mut u64,
    _: *mut c_void,
) {
    *configuration = guarded(|| SDK_RECORDER.get()?.configuration_for(&data.info)).unwrap_or(*configuration);
}

unsafe extern "C" fn on_callback<const ANCESTORS: usize>(
    record: CallbackRecord<ANCESTORS>,
    _: *mut u64,
    _: *mut c_void,
) {
    let CallbackRecord { kind, operation, phase, correlation, external, .. } = record;
    guarded(|| {
        // SAFETY: see the top of this file.
        let payload = (record.payload != 0).then(|| unsafe { sized(record.payload) })?;
        match (kind, operation, phase) {
            (kind::HIP, ..) if let Some(memory) = SDK_RECORDER.get()?.memory(record.context, operation) => {
                let HipData { arguments, result, .. } = HipData::read_from_bytes(payload).ok()?;
                // SAFETY: only an address that HIP has just used is read.
                let read = |at| unsafe { (at as *const u64).read_unaligned() };
                memory.call(operation, (phase == callback::EXIT).then_some(result[0]), &arguments, read);
            }
            (kind::HIP, _, callback::ENTER) => SDK_RECORDER.get()?.hip_call_begins(operation, correlation),
            (kind::HIP, _, callback::EXIT) => {
                let result = HipData::read_from_bytes(payload).ok().map(|data| data.result[0]);
                SDK_RECORDER.get()?.hip_call_ends(operation, correlation, result);
            }
            (callback::KERNEL, operation::ENQUEUE, callback::ENTER) => {
                SDK_RECORDER.get()?.enqueued(correlation, external, &read::<KernelData>(payload)?.info);
            }
            (callback::CODE_OBJECT, operation::KERNEL_SYMBOL, callback::ENTER) => {
                let data: SymbolData = read(payload)?;
                // SAFETY: the name lasts for this call.
                SDK_RECORDER.get()?.add_symbol(unsafe { bytes_at(data.name) }, &data);
            }
            (callback::CODE_OBJECT, operation::LOAD_CODE, callback::ENTER) => {
                let data @ CodeObjectData { uri, storage, memory: [address, size], .. } = read(payload)?;
                // SAFETY: the URI, and the code where that is in memory, last for this call.
                let (uri, code) = unsafe {
                    (
                        bytes_at(uri),
                        (storage == IN_MEMORY && address != 0)
                            .then(|| std::slice::from_raw_parts(address as *const u8, size)),
                    )
                };
                SDK_RECORDER.get()?.add_code_object(&data, uri, code)?;
            }
            (callback::HIP_STREAM, operation::CREATE_STREAM, _) => {
                let data: StreamData = read(payload)?;
                SDK_RECORDER.get()?.add_stream(data.handle, data.id as u32);
            }
            (callback::HIP_STREAM, operation::SET_STREAM, callback::ENTER) => {
                sdk::set_stream(read::<StreamData>(payload)?.id as u32)
            }
            (callback::HIP_STREAM, operation::SET_STREAM, _) => sdk::set_stream(0),
            // On the way out, when a range has its id.
            (callback::MARKER..=callback::MARKER_NAME, _, callback::EXIT) => {
                // SAFETY: the arguments are the program's.
                unsafe { on_roctx(kind, operation, read(payload)?) }?
            }
            _ => {}
        }
        Some(())
    });
}

/// # Safety
/// `data` must be that of this call of ROCTx.
unsafe fn on_roctx(
    kind: u32,
    operation: u32,
    MarkerData { arguments: [first, second], result, .. }: MarkerData,
) -> Option<()> {
    // SAFETY: where there is a text, it is the first argument.
    let text = || unsafe { bytes_at(first as usize) };
    let call = match (kind, operation) {
        (callback::MARKER, _) => {
            // SAFETY: as above.
            return unsafe {
                tell_marker(operation, first as usize, if operation == operation::STOP { first } else { result })
            };
        }
        (callback::MARKER_CONTROL, operation::PAUSE) => Roctx::Pause(true),
        (callback::MARKER_CONTROL, operation::RESUME) => Roctx::Pause(false),
        (callback::MARKER_NAME, operation::NAME_THREAD) => Roctx::NameThread(text()),
        (callback::MARKER_NAME, operation::NAME_DEVICE) => Roctx::NameDevice(text(), second as u32),
        (callback::MARKER_NAME, operation::NAME_STREAM) => Roctx::NameStream(text(), second as usize),
        _ => return None,
    };
    (AGENT.get()?.roctx)(call);
    Some(())
}

/// The correlation id is two words, which are passed as two arguments are.
extern "C" fn on_traced_dispatch(
    _: u64,
    _: u64,
    _: u64,
    _: u64,
    kernel: u64,
    dispatch: u64,
    _: *mut c_void,
    for_trace: &mut u64,
) -> u32 {
    *for_trace = dispatch;
    guarded(|| SDK_RECORDER.get()?.traces_threads(dispatch, kernel).then_some(thread_trace::START_AND_STOP))
        .unwrap_or(0)
}

unsafe extern "C" fn on_trace(agent: u64, engine: i64, data: *const u8, size: usize, dispatch: u64) {
    // SAFETY: the SDK passes this many bytes, which last for the call.
    let bytes = if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data, size) } };
    guarded(|| SDK_RECORDER.get()?.add_thread_trace(agent, engine, dispatch, bytes));
}

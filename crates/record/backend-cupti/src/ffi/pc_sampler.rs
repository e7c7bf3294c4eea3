//! CUPTI's PC sampling of one context.

use std::ffi::{c_char, c_void};
use std::hash::BuildHasher;
use std::mem::zeroed;
use std::sync::Arc;

use cupti_sys::*;
use rustc_hash::FxBuildHasher;

use super::cupti::{Cupti, Status};
use super::memory;

/// How many addresses one call hands over, and how many CUPTI can leave behind when it is disabled.
const ADDRESSES_AT_ONCE: usize = 4096;
const ADDRESSES_AT_END: usize = 16384;
const HARDWARE_BUFFER_BYTES: usize = 128 << 20;
/// How often CUPTI's thread empties that buffer.
const WORKER_SLEEP_MS: u32 = 20;
const REASON_BYTES: usize = 128;
const REASON_PREFIX: &str = "smsp__pcsamp_warps_issue_stalled_";
/// Each reason comes again with this, for the cycles in which no other warp was issued.
const REPEATED_REASON: &str = "_not_issued";

/// Calls `function` with a struct that has its size, these fields and zeroes, and gives the struct back. To be used in
/// an `unsafe` block that vouches for the pointers.
macro_rules! call {
    ($api:expr, $function:ident($params:ident) { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut params = $params { size: size_of::<$params>(), $($field: $value,)* ..zeroed() };
        $api.cupti.check(($api.functions.$function)(&mut params)).map(|()| params)
    }};
}

/// A CUPTI that has PC sampling.
#[derive(Clone)]
pub struct PcSampling {
    pub cupti: Arc<Cupti>,
    functions: Arc<PcSamplingFunctions>,
}

impl PcSampling {
    pub fn of(cupti: &Arc<Cupti>) -> Option<PcSampling> {
        let functions = cupti.pc_sampling_functions.clone()?;
        cupti.load_counter_libraries();
        Some(PcSampling { cupti: cupti.clone(), functions })
    }

    /// CUPTI's own is of a few dozen bytes, so two builds of one kernel can share it.
    pub fn use_our_checksum(&self) {
        unsafe extern "C" fn compute(cubin: *const c_void, size: usize, crc: *mut u64) {
            // SAFETY: CUPTI passes a cubin of that size, and a place for the result.
            unsafe {
                *crc = if cubin.is_null() { 0 } else { checksum(std::slice::from_raw_parts(cubin.cast(), size)) }
            };
        }
        // SAFETY: the callback has the declared type, and the agent is never unloaded.
        unsafe { (self.functions.cuptiRegisterComputeCrcCallback)(Some(compute)) };
    }

    /// What samples call that cubin, unless CUPTI uses our checksum.
    pub fn crc_of(&self, cubin: &[u8]) -> Result<u64, Status> {
        // SAFETY: it reads that many bytes.
        unsafe {
            call!(self, cuptiGetCubinCrc(CUpti_GetCubinCrcParams) { cubinSize: cubin.len(), cubin: cubin.as_ptr().cast() })
                .map(|own| own.cubinCrc)
        }
    }
}

pub fn checksum(cubin: &[u8]) -> u64 {
    FxBuildHasher.hash_one(cubin)
}

/// The samples of one address that have one reason.
pub struct Hit<'a> {
    pub cubin_crc: u64,
    pub offset: u64,
    pub reason: &'a Arc<str>,
    pub samples: u32,
    function_index: u32,
    name: usize,
}

impl Hit<'_> {
    /// It tells the functions of a cubin apart, and those of two that share a checksum.
    pub fn function_key(&self) -> (u32, usize) {
        (self.function_index, self.name)
    }

    /// CUPTI shares the text with its activity records, so it is never freed here.
    pub fn function(&self) -> String {
        String::from_utf8_lossy(&memory::text(self.name)).into_owned()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub samples: u64,
    /// By the hardware, when it could not write them quickly enough.
    pub dropped: u64,
    pub has_overflowed: bool,
}

/// Memory that CUPTI writes samples to. It is held by raw pointers, since CUPTI's threads may write at any time.
struct Buffer {
    data: *mut CUpti_PCSamplingData,
    addresses: *mut [CUpti_PCSamplingPCData],
    reasons: *mut [CUpti_PCSamplingStallReason],
    reasons_of_each: usize,
}

// SAFETY: it owns what it points to.
unsafe impl Send for Buffer {}

impl Buffer {
    fn new(count: usize, reasons_of_each: usize) -> Buffer {
        // SAFETY: these structs are valid as zeroes, and each address gets its own part of `reasons`.
        unsafe {
            let reasons = Box::into_raw(Box::new_zeroed_slice(count * reasons_of_each).assume_init());
            let address = |index| CUpti_PCSamplingPCData {
                size: size_of::<CUpti_PCSamplingPCData>(),
                stallReason: reasons.cast::<CUpti_PCSamplingStallReason>().add(index * reasons_of_each),
                ..zeroed()
            };
            let addresses = Box::into_raw(Box::from_iter((0..count).map(address)));
            let buffer = Buffer { data: Box::into_raw(Box::new(zeroed())), addresses, reasons, reasons_of_each };
            buffer.clear();
            buffer
        }
    }

    /// # Safety
    /// CUPTI is not using it.
    unsafe fn clear(&self) {
        let (size, addresses) = (size_of::<CUpti_PCSamplingData>(), self.addresses);
        // SAFETY: the caller's promise.
        unsafe {
            *self.data =
                CUpti_PCSamplingData { size, collectNumPcs: addresses.len(), pPcData: addresses.cast(), ..zeroed() }
        };
    }

    /// Returns whether CUPTI has more.
    ///
    /// # Safety
    /// CUPTI is not using it.
    unsafe fn read(&self, reasons: &[(u32, Arc<str>)], totals: &mut Totals, each: &mut dyn FnMut(Hit<'_>)) -> bool {
        // SAFETY: the caller's promise. Both counts are cut to what was allocated.
        let (data, addresses, counts) = unsafe { (*self.data, &*self.addresses, &*self.reasons) };
        totals.samples += data.totalSamples;
        totals.dropped += data.droppedSamples;
        totals.has_overflowed |= data.hardwareBufferFull != 0;
        for (own, counts) in addresses.iter().zip(counts.chunks(self.reasons_of_each)).take(data.totalNumPcs) {
            for count in counts.iter().take(own.stallReasonCount).filter(|count| count.samples > 0) {
                let Some((_, reason)) = reasons.iter().find(|known| known.0 == count.pcSamplingStallReasonIndex) else {
                    continue;
                };
                let (cubin_crc, function_index, name) = (own.cubinCrc, own.functionIndex, own.functionName as usize);
                each(Hit { cubin_crc, function_index, offset: own.pcOffset, reason, samples: count.samples, name });
            }
        }
        data.totalNumPcs > 0 && data.remainingNumPcs > 0
    }

    /// # Safety
    /// CUPTI will not use it again.
    unsafe fn free(self) {
        // SAFETY: each came from a box.
        drop(unsafe { (Box::from_raw(self.data), Box::from_raw(self.addresses), Box::from_raw(self.reasons)) });
    }
}

/// One that is dropped goes on sampling, and keeps its memory.
pub struct PcSampler {
    api: PcSampling,
    context: usize,
    /// Each with CUPTI's number for it.
    reasons: Vec<(u32, Arc<str>)>,
    /// CUPTI holds on to this one.
    configured: Buffer,
    fetched: Buffer,
}

impl PcSampler {
    /// Each multiprocessor takes a sample once in two to the power of `exponent` cycles.
    pub fn start(api: &PcSampling, context: usize, exponent: u32) -> Result<PcSampler, Status> {
        // SAFETY: the context is the driver's.
        unsafe { call!(api, cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams) { ctx: context as CUcontext })? };
        let all = all_reasons(api, context).inspect_err(|_| _ = disable(api, context))?;
        let reason = |(index, name): &(u32, String)| {
            Some((*index, name.strip_prefix(REASON_PREFIX).filter(|own| !own.ends_with(REPEATED_REASON))?.into()))
        };
        let [configured, fetched] =
            [ADDRESSES_AT_END, ADDRESSES_AT_ONCE].map(|count| Buffer::new(count, all.len().max(1)));
        let sampler = PcSampler {
            api: api.clone(),
            context,
            reasons: all.iter().filter_map(reason).collect(),
            configured,
            fetched,
        };
        match sampler.configure(exponent) {
            Ok(()) => Ok(sampler),
            Err(status) => {
                let _ = sampler.stop(&mut |_| {});
                Err(status)
            }
        }
    }

    fn configure(&self, exponent: u32) -> Result<(), Status> {
        let mut indices = Vec::from_iter(self.reasons.iter().map(|own| own.0));
        let mut attributes = [
            CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
            CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE,
            CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
            CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON,
            CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
            CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN,
        ]
        // SAFETY: the rest is valid as zeroes.
        .map(|kind| CUpti_PCSamplingConfigurationInfo { attributeType: kind, ..unsafe { zeroed() } });
        let [period, mode, buffer, reasons, size, sleep] = attributes.each_mut().map(|own| &mut own.attributeData);
        period.samplingPeriodData.samplingPeriod = exponent;
        mode.collectionModeData.collectionMode = CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS;
        buffer.samplingDataBufferData.samplingDataBuffer = self.configured.data.cast();
        reasons.stallReasonData.stallReasonCount = indices.len();
        reasons.stallReasonData.pStallReasonIndex = indices.as_mut_ptr();
        size.hardwareBufferSizeData.hardwareBufferSize = HARDWARE_BUFFER_BYTES;
        sleep.workerThreadPeriodicSleepSpanData.workerThreadPeriodicSleepSpan = WORKER_SLEEP_MS;
        // SAFETY: the lists are this long, and the buffer lives until sampling is disabled.
        unsafe {
            call!(self.api, cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams) {
                ctx: self.context as CUcontext,
                numAttributes: attributes.len(),
                pPCSamplingConfigurationInfo: attributes.as_mut_ptr(),
            })
            .map(drop)
        }
    }

    /// Gives what CUPTI has decoded so far. It does not wait for the GPU.
    pub fn fetch(&mut self, each: &mut dyn FnMut(Hit<'_>)) -> Result<Totals, Status> {
        let mut totals = Totals::default();
        // A busy GPU could keep it going for ever.
        for _ in 0..256 {
            // SAFETY: CUPTI uses this buffer only during the call.
            unsafe {
                self.fetched.clear();
                let fetched = call!(self.api, cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams) {
                    ctx: self.context as CUcontext, pcSamplingData: self.fetched.data.cast(),
                });
                match fetched {
                    Err(status) if status.code == CUPTI_ERROR_OUT_OF_MEMORY => {
                        return Ok(Totals { has_overflowed: true, ..totals });
                    }
                    Err(status) => return Err(status),
                    Ok(_) if self.fetched.read(&self.reasons, &mut totals, each) => {}
                    Ok(_) => break,
                }
            }
        }
        Ok(totals)
    }

    /// Gives the rest. It may wait for the GPU.
    pub fn stop(self, each: &mut dyn FnMut(Hit<'_>)) -> Result<Totals, Status> {
        let mut totals = Totals::default();
        disable(&self.api, self.context)?;
        // SAFETY: CUPTI has ended its threads.
        unsafe {
            self.configured.read(&self.reasons, &mut totals, each);
            self.configured.free();
            self.fetched.free();
        }
        Ok(totals)
    }
}

fn disable(api: &PcSampling, context: usize) -> Result<(), Status> {
    // SAFETY: the context is the driver's.
    unsafe { call!(api, cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams) { ctx: context as CUcontext }).map(drop) }
}

fn all_reasons(api: &PcSampling, context: usize) -> Result<Vec<(u32, String)>, Status> {
    let (mut count, context) = (0, context as CUcontext);
    // SAFETY: it writes the count, and then that many numbers and names of the documented length.
    unsafe {
        call!(api, cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams) {
            ctx: context, numStallReasons: &raw mut count,
        })?;
        let (mut indices, mut names) = (vec![0; count], vec![[0u8; REASON_BYTES]; count]);
        let mut pointers = Vec::from_iter(names.iter_mut().map(|name| name.as_mut_ptr().cast::<c_char>()));
        call!(api, cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams) {
            ctx: context, numStallReasons: count, stallReasonIndex: indices.as_mut_ptr(), stallReasons: pointers.as_mut_ptr(),
        })?;
        let text = |name: &[u8; REASON_BYTES]| {
            String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
        };
        Ok(indices.into_iter().zip(names.iter().map(text)).collect())
    }
}

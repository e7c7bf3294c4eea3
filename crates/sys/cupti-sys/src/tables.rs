//! Tables of function pointers, checked at compile time against the generated declarations.
#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

use libloading::os::unix::Library;

use crate::generated::api::{self, *};

#[derive(Clone, Copy, Debug)]
pub struct MissingSymbol(pub &'static str);

macro_rules! function_table {
    ($(#[$doc:meta])* $table:ident -> $status:ty {
        required { $($name:ident($($argument:ty),*);)* }
        optional { $($optional:ident($($optional_argument:ty),*);)* }
    }) => {
        $(#[$doc])*
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $status,)*
            $(pub $optional: Option<unsafe extern "C" fn($($optional_argument),*) -> $status>,)*
        }

        const _: $table = $table { $($name: api::$name,)* $($optional: Some(api::$optional),)* };

        impl $table {
            /// # Safety
            /// `library` must be the vendor's, and must stay loaded for as long as the table is used.
            pub unsafe fn from(library: &Library) -> Result<Self, MissingSymbol> {
                // SAFETY: the constant above proves that each field has the type of the function that it is named for.
                unsafe {
                    Ok($table {
                        $($name: *library.get(stringify!($name)).map_err(|_| MissingSymbol(stringify!($name)))?,)*
                        $($optional: library.get(stringify!($optional)).ok().map(|symbol| *symbol),)*
                    })
                }
            }
        }
    };
}

function_table!(
    /// Of `libcupti.so`. The optional ones came with CUDA 12.3 and 12.6.
    CuptiFunctions -> CUptiResult {
        required {
            cuptiGetVersion(*mut u32);
            cuptiGetResultString(CUptiResult, *mut *const c_char);
            cuptiGetCallbackName(CUpti_CallbackDomain, u32, *mut *const c_char);
            cuptiGetContextId(CUcontext, *mut u32);
            cuptiGetDeviceId(CUcontext, *mut u32);
            cuptiGetGraphNodeId(CUgraphNode, *mut u64);
            cuptiGetStreamIdEx(CUcontext, CUstream, u8, *mut u32);
            cuptiSetThreadIdType(CUpti_ActivityThreadIdType);
            cuptiSubscribe(*mut CUpti_SubscriberHandle, CUpti_CallbackFunc, *mut c_void);
            cuptiEnableCallback(u32, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId);
            cuptiActivityEnable(CUpti_ActivityKind);
            cuptiActivityDisable(CUpti_ActivityKind);
            cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc, CUpti_BuffersCallbackCompleteFunc);
            cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc);
            cuptiActivitySetAttribute(CUpti_ActivityAttribute, *mut usize, *mut c_void);
            cuptiActivityFlushAll(u32);
            cuptiActivityGetNextRecord(*mut u8, usize, *mut *mut CUpti_Activity);
            cuptiActivityGetNumDroppedRecords(CUcontext, u32, *mut usize);
        }
        optional {
            cuptiGetGraphExecId(CUgraphExec, *mut u32);
            cuptiActivityEnableRuntimeApi(CUpti_CallbackId, u8);
            cuptiActivityEnableDriverApi(CUpti_CallbackId, u8);
        }
    }
);

function_table!(
    /// The rest of what a second client of CUPTI may call, and gpu-prof then has to answer.
    ClientFunctions -> CUptiResult {
        required {}
        optional {
            cuptiSubscribe_v2(*mut CUpti_SubscriberHandle, CUpti_CallbackFunc, *mut c_void, *mut CUpti_SubscriberParams);
            cuptiUnsubscribe(CUpti_SubscriberHandle);
            cuptiEnableDomain(u32, CUpti_SubscriberHandle, CUpti_CallbackDomain);
            cuptiEnableAllDomains(u32, CUpti_SubscriberHandle);
            cuptiGetCallbackState(*mut u32, CUpti_SubscriberHandle, CUpti_CallbackDomain, CUpti_CallbackId);
            cuptiGetTimestamp(*mut u64);
            cuptiFinalize();
            cuptiActivityEnableAndDump(CUpti_ActivityKind);
            cuptiActivityEnableContext(CUcontext, CUpti_ActivityKind);
            cuptiActivityDisableContext(CUcontext, CUpti_ActivityKind);
            cuptiActivityFlush(CUcontext, u32, u32);
        }
    }
);

function_table!(
    /// What counters need of `libcupti.so`, which has it from CUDA 12.6 on.
    CounterFunctions -> CUptiResult {
        required {
            cuptiUnsubscribe(CUpti_SubscriberHandle);
            cuptiGetDeviceId(CUcontext, *mut u32);
            cuptiGetGraphExecId(CUgraphExec, *mut u32);
            cuptiProfilerInitialize(*mut CUpti_Profiler_Initialize_Params);
            cuptiProfilerGetCounterAvailability(*mut CUpti_Profiler_GetCounterAvailability_Params);
            cuptiPmSamplingGetCounterAvailability(*mut CUpti_PmSampling_GetCounterAvailability_Params);
            cuptiDeviceGetChipName(*mut CUpti_Device_GetChipName_Params);
            cuptiProfilerHostInitialize(*mut CUpti_Profiler_Host_Initialize_Params);
            cuptiProfilerHostDeinitialize(*mut CUpti_Profiler_Host_Deinitialize_Params);
            cuptiProfilerHostGetSupportedChips(*mut CUpti_Profiler_Host_GetSupportedChips_Params);
            cuptiProfilerHostGetBaseMetrics(*mut CUpti_Profiler_Host_GetBaseMetrics_Params);
            cuptiProfilerHostGetSubMetrics(*mut CUpti_Profiler_Host_GetSubMetrics_Params);
            cuptiProfilerHostGetMetricProperties(*mut CUpti_Profiler_Host_GetMetricProperties_Params);
            cuptiProfilerHostEvaluateToGpuValues(*mut CUpti_Profiler_Host_EvaluateToGpuValues_Params);
            cuptiProfilerHostConfigAddMetrics(*mut CUpti_Profiler_Host_ConfigAddMetrics_Params);
            cuptiProfilerHostGetConfigImageSize(*mut CUpti_Profiler_Host_GetConfigImageSize_Params);
            cuptiProfilerHostGetConfigImage(*mut CUpti_Profiler_Host_GetConfigImage_Params);
            cuptiProfilerHostGetNumOfPasses(*mut CUpti_Profiler_Host_GetNumOfPasses_Params);
            cuptiRangeProfilerEnable(*mut CUpti_RangeProfiler_Enable_Params);
            cuptiRangeProfilerDisable(*mut CUpti_RangeProfiler_Disable_Params);
            cuptiRangeProfilerSetConfig(*mut CUpti_RangeProfiler_SetConfig_Params);
            cuptiRangeProfilerStart(*mut CUpti_RangeProfiler_Start_Params);
            cuptiRangeProfilerStop(*mut CUpti_RangeProfiler_Stop_Params);
            cuptiRangeProfilerDecodeData(*mut CUpti_RangeProfiler_DecodeData_Params);
            cuptiRangeProfilerGetCounterDataSize(*mut CUpti_RangeProfiler_GetCounterDataSize_Params);
            cuptiRangeProfilerCounterDataImageInitialize(*mut CUpti_RangeProfiler_CounterDataImage_Initialize_Params);
            cuptiRangeProfilerGetCounterDataInfo(*mut CUpti_RangeProfiler_GetCounterDataInfo_Params);
            cuptiPmSamplingEnable(*mut CUpti_PmSampling_Enable_Params);
            cuptiPmSamplingDisable(*mut CUpti_PmSampling_Disable_Params);
            cuptiPmSamplingSetConfig(*mut CUpti_PmSampling_SetConfig_Params);
            cuptiPmSamplingStart(*mut CUpti_PmSampling_Start_Params);
            cuptiPmSamplingDecodeData(*mut CUpti_PmSampling_DecodeData_Params);
            cuptiPmSamplingGetCounterDataSize(*mut CUpti_PmSampling_GetCounterDataSize_Params);
            cuptiPmSamplingCounterDataImageInitialize(*mut CUpti_PmSampling_CounterDataImage_Initialize_Params);
            cuptiPmSamplingGetCounterDataInfo(*mut CUpti_PmSampling_GetCounterDataInfo_Params);
            cuptiPmSamplingCounterDataGetSampleInfo(*mut CUpti_PmSampling_CounterData_GetSampleInfo_Params);
        }
        optional {}
    }
);

function_table!(
    /// What PC sampling needs of `libcupti.so`.
    PcSamplingFunctions -> CUptiResult {
        required {
            cuptiGetCubinCrc(*mut CUpti_GetCubinCrcParams);
            cuptiRegisterComputeCrcCallback(CUpti_ComputeCrcCallbackFunc);
            cuptiPCSamplingEnable(*mut CUpti_PCSamplingEnableParams);
            cuptiPCSamplingDisable(*mut CUpti_PCSamplingDisableParams);
            cuptiPCSamplingGetNumStallReasons(*mut CUpti_PCSamplingGetNumStallReasonsParams);
            cuptiPCSamplingGetStallReasons(*mut CUpti_PCSamplingGetStallReasonsParams);
            cuptiPCSamplingSetConfigurationAttribute(*mut CUpti_PCSamplingConfigurationInfoParams);
            cuptiPCSamplingGetData(*mut CUpti_PCSamplingGetDataParams);
        }
        optional {}
    }
);

function_table!(
    /// Of `libcuda.so.1`.
    DriverFunctions -> CUresult {
        required {
            cuInit(c_uint);
            cuGetErrorName(CUresult, *mut *const c_char);
            cuDriverGetVersion(*mut c_int);
            cuDeviceGet(*mut CUdevice, c_int);
            cuDeviceGetCount(*mut c_int);
            cuDeviceGetName(*mut c_char, c_int, CUdevice);
            cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
            cuCtxSetCurrent(CUcontext);
            cuCtxGetCurrent(*mut CUcontext);
            cuModuleLoadData(*mut CUmodule, *const c_void);
            cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
            cuMemAlloc_v2(*mut CUdeviceptr, usize);
            cuMemcpyHtoD_v2(CUdeviceptr, *const c_void, usize);
            cuMemcpyDtoH_v2(*mut c_void, CUdeviceptr, usize);
            cuMemsetD8_v2(CUdeviceptr, u8, usize);
            cuLaunchKernel(
                CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void
            );
            cuStreamSynchronize(CUstream);
        }
        optional {
            cuStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
            cuDevicePrimaryCtxRelease_v2(CUdevice);
            cuDeviceGetUuid_v2(*mut CUuuid, CUdevice);
        }
    }
);

function_table!(
    /// What it takes to run a graph's nodes one by one. `libcuda.so.1` has it from CUDA 12.3 on.
    GraphFunctions -> CUresult {
        required {
            cuGraphCreate(*mut CUgraph, c_uint);
            cuGraphClone(*mut CUgraph, CUgraph);
            cuGraphDestroy(CUgraph);
            cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, c_ulonglong);
            cuGraphExecDestroy(CUgraphExec);
            cuGraphLaunch(CUgraphExec, CUstream);
            cuGraphGetNodes(CUgraph, *mut CUgraphNode, *mut usize);
            cuGraphNodeGetType(CUgraphNode, *mut CUgraphNodeType);
            cuGraphNodeGetDependencies_v2(CUgraphNode, *mut CUgraphNode, *mut CUgraphEdgeData, *mut usize);
            cuGraphChildGraphNodeGetGraph(CUgraphNode, *mut CUgraph);
            cuGraphKernelNodeGetParams_v2(CUgraphNode, *mut CUDA_KERNEL_NODE_PARAMS);
            cuGraphKernelNodeGetAttribute(CUgraphNode, CUkernelNodeAttrID, *mut CUkernelNodeAttrValue);
            cuGraphMemcpyNodeGetParams(CUgraphNode, *mut CUDA_MEMCPY3D);
            cuGraphMemsetNodeGetParams(CUgraphNode, *mut CUDA_MEMSET_NODE_PARAMS);
            cuFuncGetName(*mut *const c_char, CUfunction);
            cuKernelGetName(*mut *const c_char, CUkernel);
            cuLaunchKernelEx(*const CUlaunchConfig, CUfunction, *mut *mut c_void, *mut *mut c_void);
            cuMemcpy3DAsync_v2(*const CUDA_MEMCPY3D, CUstream);
            cuMemsetD2D8Async(CUdeviceptr, usize, u8, usize, usize, CUstream);
            cuMemsetD2D16Async(CUdeviceptr, usize, u16, usize, usize, CUstream);
            cuMemsetD2D32Async(CUdeviceptr, usize, u32, usize, usize, CUstream);
        }
        optional {}
    }
);

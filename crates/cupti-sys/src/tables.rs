//! Tables of function pointers, checked at compile time against the generated declarations.
#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};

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
    /// Of `libcupti.so`. The optional ones came with CUDA 12.6.
    CuptiFunctions -> CUptiResult {
        required {
            cuptiGetVersion(*mut u32);
            cuptiGetResultString(CUptiResult, *mut *const c_char);
            cuptiGetCallbackName(CUpti_CallbackDomain, u32, *mut *const c_char);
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
            cuptiActivityEnableRuntimeApi(CUpti_CallbackId, u8);
            cuptiActivityEnableDriverApi(CUpti_CallbackId, u8);
        }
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
        optional {}
    }
);

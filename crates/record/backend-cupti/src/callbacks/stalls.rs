//! What PC sampling needs to hear of: contexts, modules, and the calls that give the GPU work.

use std::ffi::c_void;

use cupti_sys::*;

use crate::stalls::Stalls;

/// # Safety
/// The arguments are those of a callback that is under way.
#[inline]
pub(super) unsafe fn on_callback(
    stalls: &Stalls,
    domain: CUpti_CallbackDomain,
    id: CUpti_CallbackId,
    data: *const c_void,
) {
    // SAFETY: each domain has its type of data. That of a module has its cubin, for as long as the callback lasts.
    unsafe {
        let resource = || &*data.cast::<CUpti_ResourceData>();
        let cubin = || {
            let module = resource().resourceDescriptor.cast::<CUpti_ModuleResourceData>().as_ref()?;
            (!module.pCubin.is_null()).then(|| std::slice::from_raw_parts(module.pCubin.cast::<u8>(), module.cubinSize))
        };
        match (domain, id) {
            (CUPTI_CB_DOMAIN_DRIVER_API, _) => {
                stalls.quiet.notice(id, (*data.cast::<CUpti_CallbackData>()).callbackSite == CUPTI_API_EXIT)
            }
            (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED) => {
                stalls.context_created(resource().context as usize)
            }
            (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) => {
                stalls.context_ends(resource().context as usize)
            }
            (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED) if let Some(cubin) = cubin() => {
                stalls.module_loaded(cubin)
            }
            (CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) if let Some(cubin) = cubin() => {
                stalls.module_unloads(cubin)
            }
            _ => {}
        }
    }
}

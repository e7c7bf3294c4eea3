//! Writes the `generated` folders: of the bindings and the nvprof importer from the vendors' headers, and of two crates from their own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell;

const FUNCTIONS: &str = "cupti(GetVersion|GetResultString|GetCallbackName|GetStreamIdEx|SetThreadIdType|Subscribe\
    |EnableCallback|Activity(Enable|Disable|EnableRuntimeApi|EnableDriverApi|RegisterCallbacks|RegisterTimestampCallback\
    |SetAttribute|FlushAll|GetNextRecord|GetNumDroppedRecords))\
    |cupti(Subscribe_v2|EnableDomain|EnableAllDomains|GetCallbackState|GetTimestamp|Finalize\
    |Activity(EnableAndDump|EnableContext|DisableContext|Flush))|cupti(Profiler|PmSampling)GetCounterAvailability\
    |cupti(GetGraphNodeId|GetGraphExecId|Unsubscribe|GetDeviceId|GetContextId|DeviceGetChipName|ProfilerInitialize\
    |ProfilerHost(Initialize|Deinitialize|GetSupportedChips|GetBaseMetrics|GetSubMetrics|GetMetricProperties\
    |EvaluateToGpuValues|ConfigAddMetrics|GetConfigImageSize|GetConfigImage|GetNumOfPasses)\
    |(RangeProfiler|PmSampling)(Enable|Disable|SetConfig|Start|Stop|DecodeData|GetCounterDataSize\
    |CounterDataImageInitialize|GetCounterDataInfo)|PmSamplingCounterDataGetSampleInfo)\
    |cupti(GetCubinCrc|RegisterComputeCrcCallback\
    |PCSampling(Enable|Disable|GetNumStallReasons|GetStallReasons|SetConfigurationAttribute|GetData))\
    |cuDevicePrimaryCtxRelease_v2\
    |cu(StreamIsCapturing|Init|GetErrorName|DriverGetVersion|DeviceGet|DeviceGetCount|DeviceGetName|DeviceGetUuid_v2|DevicePrimaryCtxRetain|CtxSetCurrent\
    |CtxGetCurrent|ModuleLoadData|ModuleGetFunction|MemAlloc_v2|MemcpyHtoD_v2|MemcpyDtoH_v2|MemsetD8_v2|LaunchKernel\
    |StreamSynchronize|LaunchKernelEx|FuncGetName|KernelGetName|Memcpy3DAsync_v2|MemsetD2D(8|16|32)Async\
    |Graph(Create|Clone|Destroy|InstantiateWithFlags|ExecDestroy|Launch|GetNodes|NodeGetType|NodeGetDependencies_v2\
    |ChildGraphNodeGetGraph|KernelNodeGetParams_v2|KernelNodeGetAttribute|MemcpyNodeGetParams|MemsetNodeGetParams))";
const SHARED_TYPES: &str = "CUpti_(GraphData|CallbackData|StateData|CallbackIdState|CallbackIdResource|ActivityFlag|ResourceData)\
    |CUpti_(ModuleResourceData|PCSamplingData)|cuLaunchKernel(Ex)?_params|CUlaunchAttributeID";
/// The records that only the program's own profiler asks for, and that have times.
const TIMED_RECORDS: &str = "CUpti_Activity(Marker2|Overhead3|Synchronization2|CudaEvent2|Memory4?|MemoryPool3\
    |UnifiedMemoryCounter3|GraphTrace2|Jit2|Environment)";

const HSA_FUNCTIONS: &str = "hsa_(system_get_(info|major_extension_table)|iterate_agents|agent_get_info|queue_create\
    |signal_(create|destroy|load_scacquire|store_relaxed|subtract_screlease)|executable_(freeze|iterate_symbols|symbol_get_info))\
    |hsa_amd_(signal_(create|async_handler)|queue_intercept_(create|register)|memory_async_copy.*\
    |profiling_(set_profiler_enabled|async_copy_enable|get_dispatch_time|get_async_copy_time))";
const HSA_TYPES: &str = "ApiTableVersion|hsa_(kernel_dispatch_packet|packet_type|packet_header|device_type|symbol_kind\
    |extension|amd_agent_info|amd_signal_attribute|ven_amd_loader_1_00_pfn)_t";

pub fn generate(check: bool) -> Result<()> {
    let packages =
        ["nvidia-cuda-cupti-cu12==12.0.146", "nvidia-cuda-runtime-cu12==12.0.146", "nvidia-cuda-nvcc-cu12==12.0.140"];
    let cuda_12 = shell::wheels("cuda-12", &packages)?;
    let cuda_12 =
        ["cuda_cupti", "cuda_runtime", "cuda_nvcc"].map(|name| cuda_12.join("nvidia").join(name).join("include"));
    let cuda_13 = [shell::cuda_13()?.join("include")];

    // One of the headers includes C++'s <string>, and uses nothing of it.
    let stand_ins = tempfile::tempdir()?;
    std::fs::write(stand_ins.path().join("string"), "")?;
    let counters = ["", "_target", "_profiler_host", "_range_profiler", "_pmsampling", "_pcsampling"]
        .map(|name| format!("#include <cupti{name}.h>\n"));
    let api =
        builder(&[cuda_13[0].clone(), stand_ins.path().to_owned()]).header_contents("counters.h", &counters.concat());
    let api = api
        .opaque_type("CUlaunchAttribute_st|CUlaunchAttributeValue_union|CUDA_MEMCPY3D_st")
        .allowlist_function(FUNCTIONS)
        .allowlist_type(SHARED_TYPES);
    let api = api.blocklist_type("cudaError_enum").raw_line("pub type cudaError_enum = ::core::ffi::c_uint;");
    let v12 = records(&cuda_12, "Kernel9", "Memcpy5|MemcpyPtoP4|Memset4|API|Device4|GraphTrace");
    let v13 = records(&cuda_13, "Kernel10", "Memcpy6|MemcpyPtoP4|Memset4|API|Device5|GraphTrace2");
    let timed = builder(&cuda_13).allowlist_type(TIMED_RECORDS).blocklist_type("CUpti_ActivityKind");
    let timed = timed.raw_line("use super::api::CUpti_ActivityKind;");
    let crates = shell::root()?.join("crates");
    let own = |header: &str| styled().header(crates.join(header).to_string_lossy()).allowlist_type("gpu_prof_.*");
    let plugin = own("plugin/include/gpu_prof_plugin.h").allowlist_var("GPU_PROF_.*");
    let library = own("gpu-prof-counters/include/gpu_prof_counters.h").blocklist_type("gpu_prof_counters");
    let hsa_headers =
        shell::rocm()?.context("HSA's headers are fetched with micromamba: install it")?.join("include/hsa");
    let hsa = styled().header_contents("tool.hpp", "#include <hsa_api_trace.h>\n#include <hsa_ven_amd_loader.h>");
    let hsa = hsa.clang_args(["-DAMD_INTERNAL_BUILD".to_owned(), format!("-I{}", hsa_headers.display())]);
    let hsa = hsa
        .allowlist_function(HSA_FUNCTIONS)
        .allowlist_type(HSA_TYPES)
        .allowlist_var("HSA_(CORE_|AMD_EXT_)?API_TABLE_MAJOR_VERSION");
    for (table, name) in [("CoreApiTable", "core"), ("AmdExtTable", "amd")] {
        let names = table_entries(&hsa_headers.join("hsa_api_trace.h"), table)?;
        keep(&format!("crates/sys/hsa-sys/src/generated/{name}_calls.txt"), &names, check)?;
    }
    let all = [
        ("sys/hsa-sys", "api", hsa),
        ("sys/cupti-sys", "api", api),
        ("sys/cupti-sys", "timed", timed),
        ("sys/cupti-sys", "v12", v12),
        ("sys/cupti-sys", "v13", v13),
        ("plugin", "abi", plugin),
        ("gpu-prof-counters", "abi", library),
    ];
    for (owner, name, builder) in all {
        let text = format!("// Written by `cargo xtask bindgen`. Do not edit.\n\n{}", builder.generate()?);
        keep(&format!("crates/{owner}/src/generated/{name}.rs"), &text, check)?;
    }
    for layer in ["runtime", "driver"] {
        let names = call_names(&cuda_13[0].join(format!("cupti_{layer}_cbid.h")))?;
        keep(&format!("crates/read/import/src/generated/{layer}_calls.txt"), &names, check)?;
    }
    Ok(())
}

fn keep(path: &str, text: &str, check: bool) -> Result<()> {
    let file = shell::root()?.join(path);
    if check {
        ensure!(std::fs::read_to_string(file)? == text, "{path} is stale: run `cargo xtask bindgen`");
    } else {
        std::fs::write(file, text)?;
    }
    Ok(())
}

/// Line N gets the name of the call whose id is N. nvprof stores only the id.
fn call_names(header: &Path) -> Result<String> {
    let (header, mut names) = (std::fs::read_to_string(header)?, Vec::new());
    let constants = header.lines().filter_map(|line| line.split_once("_TRACE_CBID_")?.1.split_once('='));
    for (name, id) in constants.filter(|(name, _)| !name.starts_with(char::is_uppercase)) {
        let id: usize = id.trim().trim_end_matches(',').parse()?;
        names.resize(names.len().max(id), "");
        names[id - 1] = name.trim();
    }
    Ok(names.join("\n") + "\n")
}

/// The names of a table's functions, one a line.
fn table_entries(header: &Path, table: &str) -> Result<String> {
    let header = std::fs::read_to_string(header)?;
    let fields = header.split_once(&format!("struct {table} {{")).and_then(|(_, rest)| rest.split_once("};"));
    let fields =
        fields.with_context(|| format!("there is no {table}"))?.0.split(|c: char| c.is_whitespace() || c == '*');
    Ok(fields.filter_map(|word| word.strip_suffix("_fn;")).flat_map(|name| [name, "\n"]).collect())
}

fn records(includes: &[PathBuf], kernel: &str, others: &str) -> bindgen::Builder {
    builder(includes)
        .allowlist_type(format!("CUpti_Activity({kernel}|{others})"))
        // The kernel's cache config is one byte of bit fields, which would bring 600 lines of helpers.
        .blocklist_type(".*__bindgen_ty_1")
        .raw_line(format!("type CUpti_Activity{kernel}__bindgen_ty_1 = u8;"))
        .blocklist_type("CUpti_Activity(Kind|Flag)|CUaccess.*")
        .raw_line("use super::api::{CUpti_ActivityFlag, CUpti_ActivityKind};")
        .raw_line("type CUaccessPolicyWindow = ::core::ffi::c_void;")
}

fn builder(includes: &[PathBuf]) -> bindgen::Builder {
    styled()
        .header_contents("wanted.h", "#include <cupti_activity.h>\n#include <cupti_version.h>")
        .clang_args(includes.iter().map(|folder| format!("-I{}", folder.display())))
}

fn styled() -> bindgen::Builder {
    bindgen::builder()
        .generate_comments(false)
        .disable_header_comment()
        .use_core()
        .prepend_enum_name(false)
        .derive_debug(false)
        .layout_tests(false)
        .merge_extern_blocks(true)
        .rust_target(bindgen::RustTarget::stable(85, 0).unwrap_or_default())
        .rust_edition(bindgen::RustEdition::Edition2024)
        .formatter(bindgen::Formatter::Prettyplease)
}

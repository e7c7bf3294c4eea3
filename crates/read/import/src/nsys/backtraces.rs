//! The backtraces of `--cudabacktrace`, which have functions and libraries but no lines, and the stacks of our own export.

use gpu_prof_core::{DEVICE_STUB, Frame, Kinds, NameId, Stack};
use gpu_prof_strings::symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::export::Export;

const TABLE: &str = "CUDA_CALLCHAINS";
/// How the names begin of the libraries that a call goes into, nsys's own among them.
const BELOW_THE_CALL: [&str; 4] = ["libcuda.so", "libcudart", "libcupti", "libToolsInjection"];
const MOST_FRAMES: u32 = 1024;

/// By the number that calls have for it.
pub fn read(export: &mut Export<'_>) -> FxHashMap<i64, NameId> {
    let mut frames = Vec::new();
    if export.builder.kinds.includes(Kinds::STACK_SAMPLES) {
        export.database.scan(
            TABLE,
            ["id", "stackDepth", "symbol", "module", "line"],
            |[id, depth, function, file, line]| {
                let id = id.int().filter(|_| depth.number() < MOST_FRAMES);
                frames.extend(id.map(|id| (id, depth.number(), [function.int(), file.int()], line.number())));
            },
        );
    }
    frames.sort_unstable();
    frames.dedup_by_key(|own| (own.0, own.1));
    let mut kernels = FxHashSet::default();
    if !frames.is_empty() && !export.builder.is_exported {
        export.database.scan("CUPTI_ACTIVITY_KIND_KERNEL", ["demangledName"], |[name]| kernels.extend(name.int()));
    }
    let kernels =
        FxHashSet::from_iter(kernels.into_iter().filter_map(|id| export.strings.by_id(id)).map(symbol::base_name));
    let (strings, is_ours) = (&export.strings, export.builder.is_exported);
    let stack = |rows: &[(i64, u32, [Option<i64>; 2], u32)]| {
        let all = rows.iter().map(|&(_, _, texts, line)| {
            let [function, file] = texts.map(|id| id.and_then(|id| strings.by_id(id)).unwrap_or_default());
            Frame { file, line, function }
        });
        let is_below = |frame: &Frame<'_>| BELOW_THE_CALL.iter().any(|start| frame.short_place().starts_with(start));
        let text = match is_ours {
            true => Stack::text_of(all),
            false => {
                // nsys gives a kernel's stubs the name of the kernel.
                let is_stub = |frame: &Frame<'_>| {
                    frame.function.contains(DEVICE_STUB) || kernels.contains(&symbol::base_name(frame.function))
                };
                let tidied = gpu_prof_symbols::tidied(Stack(&Stack::text_of(all.skip_while(is_below))));
                Stack::text_of(Stack(&tidied).frames().skip_while(is_stub))
            }
        };
        (rows[0].0, export.builder.run.names.intern(&text))
    };
    frames.chunk_by(|one, next| one.0 == next.0).map(stack).collect()
}

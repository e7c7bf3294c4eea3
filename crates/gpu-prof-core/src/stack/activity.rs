//! What a stack shows its thread to be doing.

use super::{Frame, Origin, Stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    /// In a DataLoader that has no workers.
    LoadingData,
    WaitingForWorkers,
    Dynamo,
    Triton,
    Xla,
    /// CuPy's and Numba's kernels.
    Nvrtc,
    Importing,
}

const DATA_LOADER: &str = "torch/utils/data/dataloader.py";
/// The functions that a DataLoader only has with workers.
const OF_WORKERS: [&str; 4] = ["_get_data", "_try_get_data", "_shutdown_workers", "_try_put_index"];
const STARTS_WORKERS: &str = "multiprocessing/process.py";

/// Each with the end of a file's path, and functions in it that run only while something is compiled.
const COMPILERS: [(Activity, &str, &[&str]); 12] = [
    (Activity::Dynamo, "torch/_dynamo/convert_frame.py", &["_compile"]),
    (Activity::Dynamo, "torch/_inductor/compile_fx.py", &["compile_fx", "compile_fx_inner", "bw_compiler"]),
    (Activity::Dynamo, "torch/_dynamo/backends/common.py", &["_wrapped_bw_compiler"]),
    (Activity::Dynamo, "torch/_inductor/runtime/triton_heuristics.py", &["precompile", "autotune_to_one_config"]),
    (Activity::Triton, "triton/compiler/compiler.py", &["compile", "_init_handles"]),
    (Activity::Triton, "triton/runtime/jit.py", &["_do_compile", "create_binder"]),
    (Activity::Triton, "triton/runtime/autotuner.py", &["_bench"]),
    (Activity::Xla, "jax/_src/interpreters/pxla.py", &["compile", "lower_sharding_computation"]),
    (Activity::Xla, "jax/_src/interpreters/partial_eval.py", &["trace_to_jaxpr", "trace_to_jaxpr_dynamic"]),
    (Activity::Xla, "jax/_src/compiler.py", &["compile_or_get_cached", "backend_compile", "backend_compile_and_load"]),
    (Activity::Nvrtc, "cupy/cuda/compiler.py", &["_compile_module_with_cache", "compile_using_nvrtc"]),
    (Activity::Nvrtc, "numba/cuda/dispatcher.py", &["compile"]),
];

impl Activity {
    pub fn is_data_loading(self) -> bool {
        matches!(self, Activity::LoadingData | Activity::WaitingForWorkers)
    }
}

impl Frame<'_> {
    /// The compiler that it belongs to.
    pub fn compiler(self) -> Option<Activity> {
        let is_it = |own: &&(_, &str, &[&str])| own.2.contains(&self.function) && self.file.ends_with(own.1);
        COMPILERS.iter().find(is_it).map(|own| own.0)
    }

    /// Whether [`Stack::activity`] may go by it.
    pub fn tells_activity(self) -> bool {
        self.compiler().is_some() || self.is_import() || self.file.ends_with(DATA_LOADER)
    }

    pub fn is_import(self) -> bool {
        self.file == "<frozen importlib._bootstrap>" && self.function == "_find_and_load"
    }
}

impl Stack<'_> {
    pub fn activity(self) -> Option<Activity> {
        let in_loader = |frame: &Frame<'_>| frame.file.ends_with(DATA_LOADER);
        if let Some(compiler) = self.frames().rev().find_map(Frame::compiler) {
            return Some(compiler);
        }
        if self.frames().any(|frame| in_loader(&frame)) {
            let has_workers = self.frames().any(|frame| {
                in_loader(&frame) && OF_WORKERS.contains(&frame.function) || frame.file.ends_with(STARTS_WORKERS)
            });
            return Some(if has_workers { Activity::WaitingForWorkers } else { Activity::LoadingData });
        }
        // A module of the user's may run the whole program while it is imported.
        let mut in_libraries = self.frames().take_while(|frame| frame.origin() != Origin::User);
        in_libraries.any(Frame::is_import).then_some(Activity::Importing)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::text;
    use super::*;

    #[test]
    fn the_frames_tell_the_activity() {
        let of = |frames: &[_]| Stack(&text(frames)).activity();
        let (user, import) = (("/src/train.py", "f"), ("<frozen importlib._bootstrap>", "_find_and_load"));
        let loader = |function| ("/site-packages/torch/utils/data/dataloader.py", function);
        let triton = ("/site-packages/triton/compiler/compiler.py", "compile");
        assert_eq!(of(&[user, loader("_next_data"), user]), Some(Activity::LoadingData));
        assert_eq!(of(&[loader("_get_data"), loader("_next_data"), user]), Some(Activity::WaitingForWorkers));
        assert_eq!(of(&[triton, ("/torch/_dynamo/convert_frame.py", "_compile"), user]), Some(Activity::Dynamo));
        assert_eq!(of(&[import, triton, user]), Some(Activity::Triton));
        assert_eq!([of(&[import, user]), of(&[user, import, user])], [Some(Activity::Importing), None]);
    }
}

//! PyTorch's profiler cuts each folder of `sys.path` off its paths, and with that all that tells a library from the
//! user's code. This puts such a folder back before the names that are known.

const PACKAGES: &str = "PIL accelerate apex bitsandbytes cupy datasets deepspeed diffusers einops flash_attn flashinfer \
    functorch lightning lightning_fabric numpy pandas peft pytorch_lightning ray safetensors sentence_transformers sglang \
    sympy timm tokenizers torch torchaudio torchmetrics torchrec torchvision tqdm transformer_engine transformers triton trl \
    typing_extensions vllm wandb xformers zmq";
/// Without the names that projects often give to a module of their own, such as `types` and `random`.
const STANDARD: &str = "_collections_abc _weakrefset abc asyncio codecs collections concurrent contextlib copy copyreg \
    dataclasses enum functools importlib inspect json logging multiprocessing os pathlib pickle posixpath queue re runpy \
    selectors socket subprocess threading traceback typing warnings weakref";

pub fn restored(path: &str) -> String {
    let top = path.split(['/', '.']).next().unwrap_or_default();
    let is_among = |names: &str| !top.is_empty() && names.split(' ').any(|name| name == top);
    match (is_among(PACKAGES), is_among(STANDARD)) {
        (true, _) => format!("site-packages/{path}"),
        (_, true) => format!("lib/python3/{path}"),
        _ => path.to_owned(),
    }
}

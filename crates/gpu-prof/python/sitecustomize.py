"""For `gpu-prof run --trace torch`: once PyTorch is imported, it is made to name each operator to NVTX.

Python runs this at its start, from the front of PYTHONPATH. It imports nothing that Python has not, takes itself off
the path, and runs the `sitecustomize` that would have run. It suits every Python that PyTorch does.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.abc import Loader as ImportLoader
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def label_operators(torch: "ModuleType") -> None:
    import atexit
    import threading

    profiler = torch.autograd.profiler
    enable, disable = profiler._enable_profiler, profiler._disable_profiler
    shapes = os.environ.get("GPU_PROF_AGENT_SHAPES") == "1"
    # Not `emit_nvtx`, which would open the GPU before the program has chosen one or forked its workers.
    config = profiler.ProfilerConfig(
        profiler.ProfilerState.NVTX, shapes, False, False, False, False, profiler._ExperimentalConfig()
    )
    # PyTorch has one profiler for each thread, and hands it on to its own threads only.
    thread = threading.local()

    def begin() -> None:
        if not torch.autograd._profiler_enabled():
            enable(config, set())
            thread.is_labelled = True

    def end() -> None:
        if getattr(thread, "is_labelled", False):
            thread.is_labelled = False
            disable()

    def unmuting(function: "Callable[..., object]") -> "Callable[..., object]":
        """Outside a window, the agent stops a thread's operators from being observed by anyone."""

        def call(*arguments: object, **named: object) -> object:
            torch.autograd._enable_record_function(True)
            return function(*arguments, **named)

        return call

    def making_way(function: "Callable[..., object]") -> "Callable[..., object]":
        def call(*arguments: object, **named: object) -> object:
            end()
            return function(*arguments, **named)

        return unmuting(call)

    def resuming() -> object:
        result = disable()
        begin()
        return result

    def bootstrap(self: threading.Thread) -> None:
        begin()
        try:
            run_thread(self)
        finally:
            end()

    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]
    begin()
    # PyTorch warns of a thread that ends with a profiler on.
    atexit.register(end)
    threading.Thread._bootstrap_inner = bootstrap  # type: ignore[attr-defined]
    # A profiler of the program's own would fail beside ours.
    profiler._prepare_profiler = making_way(profiler._prepare_profiler)
    profiler._enable_profiler = making_way(enable)
    profiler._disable_profiler = resuming
    observer = getattr(getattr(torch, "profiler", None), "profiler", None)
    if observer is not None and hasattr(observer, "_enable_execution_trace_observer"):
        observer._enable_execution_trace_observer = unmuting(observer._enable_execution_trace_observer)
    # Compiled code names its kernels only under a flag, which these two set and clear. The program's own profiler
    # clears it as it ends, after we have resumed.
    if hasattr(profiler, "_run_on_profiler_start"):
        profiler._run_on_profiler_start()
        profiler._run_on_profiler_stop = profiler._run_on_profiler_start


class Finder:
    """Waits for the import of torch, and leaves the finding to the others."""

    is_finding = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name != "torch" or self.is_finding:
            return None
        from importlib.util import find_spec

        self.is_finding = True
        try:
            spec = find_spec(name)
        finally:
            self.is_finding = False
        if spec is not None and spec.loader is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = Loader(spec.loader)  # type: ignore[assignment]
        return spec


class Loader:
    def __init__(self, loader: "ImportLoader") -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> object:
        return getattr(self.__dict__.get("loader"), name)

    def exec_module(self, torch: "ModuleType") -> None:
        torch.__loader__ = self.loader
        if torch.__spec__ is not None:
            torch.__spec__.loader = self.loader
        self.loader.exec_module(torch)
        try:
            label_operators(torch)
        except Exception as error:
            version = getattr(torch, "__version__", "")
            sys.stderr.write(
                f"gpu-prof: PyTorch {version} cannot name its operators ({error}), so the program goes on without. "
                "--trace torch needs a PyTorch 2 that is built for CUDA or ROCm.\n"
            )


def run_the_users() -> None:
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        # Python expects a module of this name when the import ends.
        sys.modules.setdefault(__name__, ours)


HERE = os.path.dirname(__file__)
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != os.path.abspath(HERE)]
sys.meta_path.insert(0, Finder())
run_the_users()

"""Records a block of this process. The agent is loaded once and stays, and each block is one of its windows."""

from __future__ import annotations

import atexit
import ctypes
import itertools
import json
import os
import shlex
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

from . import _command
from ._command import GpuProfError
from ._run import Run

# Not memory: what was allocated before the agent came would be missing from every total.
_TRACED = "gpu,api,markers,stacks,gpu-metrics"
_RECORDING, _AGENT, _NVTX = "GPU_PROF_AGENT_RECORDING", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"
# A kernel may be meant to run for ever.
_LONGEST_WAIT_WITH_NO_PROGRESS_S = 10


class _Agent:
    def __init__(self) -> None:
        self.pid, self.keeps_folder = os.getpid(), False
        if _RECORDING in os.environ and _AGENT in os.environ:
            # `gpu-prof run` is recording this process already.
            self.folder, self._library = os.environ[_RECORDING], ctypes.CDLL(os.environ[_AGENT])
            return
        scratch = tempfile.mkdtemp(prefix="gpu-prof-")
        atexit.register(self._remove, scratch)
        self.folder = os.path.join(scratch, "blocks.gpuprof")
        flags = ["--backend=cupti", "--start=profiler-api", f"--trace={_TRACED}", "--format=json"]
        variables = json.loads(_command.run("env", *flags, "--output", self.folder.replace("%", "%%"))[0])
        self._library = ctypes.CDLL(variables[_AGENT])
        # Child processes must not inherit these, or they would record too.
        own = {name: value for name, value in variables.items() if name.startswith("GPU_PROF_AGENT_")}
        os.environ.update(own)
        try:
            self._library.gpu_prof_attach()
        finally:
            for name in own:
                del os.environ[name]
        os.environ.setdefault(_NVTX, variables[_NVTX])

    def _remove(self, scratch: str) -> None:
        if os.getpid() == self.pid and not self.keeps_folder:
            shutil.rmtree(scratch, ignore_errors=True)

    def open_window(self) -> None:
        self._library.gpu_prof_switch_window(True)

    def close_window(self) -> None:
        """Also waits for the work that was launched in it."""
        self._library.gpu_prof_switch_window(False)
        left, changed = 0, time.monotonic()
        while now_left := self._library.gpu_prof_flush():
            if now_left != left:
                left, changed = now_left, time.monotonic()
            elif time.monotonic() - changed > _LONGEST_WAIT_WITH_NO_PROGRESS_S:
                return
            time.sleep(0.01)


_agent: _Agent | None = None
_in_block = threading.Lock()


class profile:
    """Records the GPU work that any thread launches in a `with` block, with its lines, and gives it as a `Run`.

    The recording is written as the block ends, to `output` or else to a new file in the current folder. `force` lets it
    replace a file. NVTX ranges are recorded only if the program's first comes after the first `profile` is made.
    """

    def __init__(self, output: str | os.PathLike[str] | None = None, *, force: bool = False) -> None:
        global _agent
        self._output, self._force = output, force
        if _agent is None:
            _agent = _Agent()
        elif _agent.pid != os.getpid():
            raise GpuProfError("This process was forked after gpu_prof.profile(). Start it with the method 'spawn'.")
        self._agent = _agent

    def __enter__(self) -> Run:
        self._path = (_free_name() if self._output is None else Path(self._output)).absolute()
        if self._path.exists() and not self._force:
            raise GpuProfError(f"{self._path} exists. Name another file, or pass force=True to replace it.")
        if self._path.is_dir() or not os.access(self._path.parent, os.W_OK):
            raise GpuProfError(f"{self._path} cannot be written. Name a file in a folder that exists and is yours.")
        if not _in_block.acquire(blocking=False):
            raise GpuProfError("Another gpu_prof.profile() block is open. It records all threads, so one is enough.")
        self._agent.open_window()
        return Run([self._path], [])

    def __exit__(self, *_: object) -> None:
        try:
            self._agent.close_window()
            flags = ["--last-window", *(["--force"] if self._force else [])]
            notes = _command.run("dump", *flags, "--output", str(self._path).replace("%", "%%"), self._agent.folder)[1]
        except GpuProfError as error:
            self._agent.keeps_folder = True
            raise GpuProfError(f"{error}\nThe block is still in {self._agent.folder}.") from None
        finally:
            _in_block.release()
        for note in [*notes, f"To read it: gpu-prof explain {shlex.quote(str(self._path))}"]:
            print(f"gpu-prof: {note}", file=sys.stderr)


def _free_name() -> Path:
    """It has the pid, since the ranks of a job share a folder."""
    names = (Path(f"profile-{os.getpid()}-{number}.gpuprof") for number in itertools.count(1))
    return next(name for name in names if not name.exists())

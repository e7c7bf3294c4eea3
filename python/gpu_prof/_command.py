"""Runs the `gpu-prof` command, which does all the reading."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
import warnings
from pathlib import Path


class GpuProfError(RuntimeError):
    """It has the command's own message, with the cause and the remedy."""


class GpuProfWarning(UserWarning):
    """Something is missing from a trace, or the trace is simulated."""


def _program() -> str:
    # The one that pip installed with this package comes first, whether or not its environment is active.
    folders = [Path(__file__).parent.parent / "bin", sysconfig.get_path("scripts"), *os.get_exec_path()]
    folders.append(sysconfig.get_path("scripts", "posix_user"))
    program = shutil.which("gpu-prof", path=os.pathsep.join(map(str, folders)))
    if program is None:
        raise GpuProfError("The gpu-prof command was not found. Install the wheel again, or put the command on PATH.")
    return program


def run(*words: str | os.PathLike[str], stdin: str = "") -> tuple[str, list[str]]:
    """Returns what it printed, and its notes."""
    done = subprocess.run([_program(), *words], input=stdin, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise GpuProfError(done.stderr.strip() or f"gpu-prof ended with status {done.returncode}")
    return done.stdout, done.stderr.splitlines()


def warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, GpuProfWarning, stacklevel=4)

"""gpu_prof_counters.h, for ctypes."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

NAME = "libgpu_prof_counters.so"


class CountersError(RuntimeError):
    """Its message names the cause and the remedy."""


class Counter(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("unit", c_char_p),
        ("description", c_char_p),
        ("kind", c_char_p),
        ("available", c_int),
    ]


class CounterList(ctypes.Structure):
    _fields_ = [("count", c_size_t), ("counters", POINTER(Counter))]


class Kernel(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("symbol", c_char_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("launch_count", c_size_t),
        ("values", POINTER(c_double)),
        ("means", POINTER(c_double)),
    ]


class Results(ctypes.Structure):
    _fields_ = [
        ("counter_count", c_size_t),
        ("counters", POINTER(Counter)),
        ("kernel_count", c_size_t),
        ("kernels", POINTER(Kernel)),
        ("warning_count", c_size_t),
        ("warnings", POINTER(c_char_p)),
        ("table", c_char_p),
    ]


@functools.cache
def load() -> ctypes.CDLL:
    beside = Path(__file__).with_name(NAME)
    try:
        library = ctypes.CDLL(os.environ.get("GPU_PROF_COUNTERS_LIBRARY") or (str(beside) if beside.exists() else NAME))
    except OSError as error:
        raise CountersError(f"{error}. Put the path of {NAME} in GPU_PROF_COUNTERS_LIBRARY.") from None
    signatures: dict[str, tuple[type | None, list[type]]] = {
        "error": (c_char_p, []),
        "available": (POINTER(CounterList), [c_uint]),
        "create": (c_void_p, [POINTER(c_char_p), c_size_t, c_uint]),
        "destroy": (None, [c_void_p]),
        "passes": (c_size_t, [c_void_p]),
        "limit": (c_int, [c_void_p, c_char_p, c_uint64]),
        "start": (c_int, [c_void_p]),
        "stop": (c_int, [c_void_p]),
        "results": (POINTER(Results), [c_void_p]),
    }
    for name, (result, arguments) in signatures.items():
        function = getattr(library, f"gpu_prof_counters_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def check(succeeded: object) -> None:
    if not succeeded:
        raise CountersError(load().gpu_prof_counters_error().decode())

"""Hardware counters of a program's own kernels, under the names that `gpu-prof run --counters` takes.

with Counters(["flop_count_sp", "warps_launched"]) as counters:
    model(batch)
print(counters)
"""

from __future__ import annotations

import contextlib
import ctypes
import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import _library
from ._library import CountersError, check

__all__ = ["Counter", "Counters", "CountersError", "Kernel", "available"]


@dataclass(frozen=True)
class Counter:
    name: str
    unit: str
    description: str
    kind: str
    """In a device's list: "event", "metric", "short" or "native"."""
    available: bool


@dataclass(frozen=True)
class Kernel:
    """The launches of one function with one grid and block. A value that was not measured is None."""

    name: str
    symbol: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    launches: list[dict[str, float | None]]
    means: dict[str, float | None]


class Counters:
    """Measures what any thread launches on the device inside a `with` block. It can be used again.

    Each name is an event, a metric, a native counter, a set, or "NAME=FORMULA". `kernels` is a regular expression for
    the kernels to measure, and `launches` how many of each. `str()` gives a table of the results.
    """

    def __init__(
        self, names: str | Iterable[str], device: int = 0, *, kernels: str | None = None, launches: int | None = None
    ) -> None:
        if launches is not None and not 0 < launches < 2**64:
            raise CountersError(f"{launches} is not a number of launches. Give one from 1 up, or None for all.")
        encoded = [_encoded(name) for name in (names.split(",") if isinstance(names, str) else names)]
        self._library = _library.load()
        array = (ctypes.c_char_p * len(encoded))(*encoded)
        self._handle = self._library.gpu_prof_counters_create(array, len(encoded), _device(device))
        check(self._handle)
        weakref.finalize(self, self._library.gpu_prof_counters_destroy, self._handle)
        pattern = None if kernels is None else _encoded(kernels)
        check(self._library.gpu_prof_counters_limit(self._handle, pattern, launches or 0) == 0)
        self.passes: int = self._library.gpu_prof_counters_passes(self._handle)
        """How many times each measured kernel runs. It is replayed, so one launch gives every value."""
        self._read()

    def start(self) -> None:
        check(self._library.gpu_prof_counters_start(self._handle) == 0)

    def stop(self) -> list[Kernel]:
        """After an error, `kernels` still has what was measured before it."""
        status = self._library.gpu_prof_counters_stop(self._handle)
        self._read()
        check(status == 0)
        return self.kernels

    def __enter__(self) -> Counters:
        self.start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # The block's own exception matters more.
        with contextlib.suppress(CountersError) if error_type else contextlib.nullcontext():
            self.stop()

    def __str__(self) -> str:
        return self._table

    def _read(self) -> None:
        results = self._library.gpu_prof_counters_results(self._handle).contents
        self.counters: list[Counter] = [_counter(own) for own in results.counters[: results.counter_count]]
        names = [counter.name for counter in self.counters]
        self.kernels: list[Kernel] = [_kernel(own, names) for own in results.kernels[: results.kernel_count]]
        self.warnings: list[str] = [own.decode() for own in results.warnings[: results.warning_count]]
        self._table: str = results.table.decode().rstrip("\n")


def available(device: int = 0) -> list[Counter]:
    """The events, metrics and native counters that a device can measure."""
    listed = _library.load().gpu_prof_counters_available(_device(device))
    check(listed)
    return [_counter(own) for own in listed.contents.counters[: listed.contents.count]]


def _device(number: int) -> int:
    # ctypes would wrap it around.
    if not 0 <= number < 2**32:
        raise CountersError(f"There is no device {number}. They are numbered from 0.")
    return number


def _encoded(text: str) -> bytes:
    if "\0" in text:
        raise CountersError(f"{text!r} holds a NUL character. Remove it.")
    return text.encode()


def _counter(own: _library.Counter) -> Counter:
    return Counter(
        own.name.decode(), own.unit.decode(), own.description.decode(), own.kind.decode(), bool(own.available)
    )


def _kernel(own: _library.Kernel, names: list[str]) -> Kernel:
    def named(values: Sequence[float]) -> dict[str, float | None]:
        return {name: None if math.isnan(values[at]) else values[at] for at, name in enumerate(names)}

    launches = [named(own.values[at * len(names) : (at + 1) * len(names)]) for at in range(own.launch_count)]
    return Kernel(own.name.decode(), own.symbol.decode(), tuple(own.grid), tuple(own.block), launches, named(own.means))

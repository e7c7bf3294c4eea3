"""Launches kernels on the fake driver, each named for the stack that Python itself sees at its launch.

usage: python_stacks.py cases | stress SECONDS
"""

import asyncio
import atexit
import ctypes
import gc
import itertools
import os
import random
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any

MOST_FRAMES = 256

driver, libc = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
driver.cuLaunchKernel.argtypes = [ctypes.c_void_p] + 4 * [ctypes.c_uint]
launch = driver.cuLaunchKernel
# The driver reads a name late, so none is ever freed.
names: dict[str, int] = {}


def here() -> tuple[int, ...]:
    """The arguments of a launch."""
    frames = itertools.islice(traceback.walk_stack(sys._getframe(1)), MOST_FRAMES)
    name = "".join(f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name};" for frame, line in frames)
    if name not in names:
        names[name] = libc.strdup(name.encode())
    return names[name], 1, 1, 1, 1


def inner_generator() -> Generator[None, None, None]:
    launch(*here())
    try:
        yield
    except KeyError:
        launch(*here())
        yield
    finally:
        launch(*here())


def outer_generator() -> Generator[None, None, None]:
    yield from inner_generator()


def generators() -> None:
    generator = outer_generator()
    next(generator)
    generator.throw(KeyError())
    generator.close()
    sum(launch(*here()) for _ in range(2))
    sorted([launch(*here()) for _ in range(2)], key=lambda _: launch(*here()))


async def ticks() -> AsyncIterator[None]:
    for _ in range(2):
        await asyncio.sleep(0)
        yield launch(*here())


async def task() -> None:
    async for _ in ticks():
        launch(*here())


async def coroutines() -> None:
    await asyncio.gather(task(), task())


def executed() -> None:
    exec("launch(*here())")
    for file in "plain.py", "café.py", "模型.py", "\N{ROCKET}.py":
        # The tables of lines have other forms for long jumps, and for jumps back.
        text = "\n" * 700 + "def é():\n  for _ in 1, 2:\n    launch(*here())" + "\n" * 300 + "    launch(*here())\né()"
        exec(compile(text, file, "exec"), {"launch": launch, "here": here})


def descend(left: int) -> None:
    if left:
        descend(left - 1)
    else:
        launch(*here())


class Launching:
    def __init__(self) -> None:
        launch(*here())

    @property
    def value(self) -> object:
        return launch(*here())


def hot() -> None:
    """Often enough for the interpreter to specialise its instructions."""
    for _ in range(100):
        assert Launching().value == 0


def in_threads(work: Callable[[], object], count: int) -> None:
    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def forked() -> None:
    child = os.fork()
    if child == 0:
        descend(2)
        sys.exit()
    status = os.waitpid(child, 0)[1]
    assert status == 0, status
    launch(*here())


def endless() -> None:
    while True:
        launch(*here())
        time.sleep(0.001)


class Last:
    """It launches while the interpreter is taking its modules apart."""

    def __init__(self) -> None:
        self.launch, self.name = launch, libc.strdup(b"at shutdown")

    def __del__(self) -> None:
        self.launch(self.name, 1, 1, 1, 1)


def cases() -> None:
    generators()
    asyncio.run(coroutines())
    executed()
    sys.setrecursionlimit(5000)
    for depth in 100, 250, 254, 3000:
        descend(depth)
    hot()
    for _ in range(10):
        in_threads(lambda: descend(3), 4)
    forked()
    threading.Thread(target=endless, daemon=True).start()
    atexit.register(descend, 1)
    vars(sys)["last"] = Last()


def made_functions() -> Iterator[Any]:
    """Each is named for its file and its one line, so that a sample of it can be checked too."""
    while True:
        file, line = random.randrange(40), random.randrange(1, 40)
        name = f"made_{file}_{line}"
        scope: dict[str, Any] = {"launch": launch, "here": here}
        text = "\n" * (line - 1) + f"def {name}(then): launch(*here()); then()"
        exec(compile(text, f"made_{file}.py", "exec"), scope)
        yield scope.pop(name)


def churn() -> None:
    def spin() -> None:
        end = time.perf_counter() + 0.002
        while time.perf_counter() < end:
            compile("1", "brief.py", "eval")

    waits = [lambda: time.sleep(0.002), spin, lambda: gc.collect(0)] + 3 * [int]
    for function in itertools.islice(made_functions(), 50):
        function(random.choice(waits))


def stress(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        in_threads(churn, random.randrange(1, 4))


# A child that opens the GPU for itself is traced too.
if os.fork() == 0:
    driver.cuInit(0)
    descend(1)
    sys.exit()
assert os.wait()[1] == 0
driver.cuInit(0)
if sys.argv[1] == "stress":
    stress(float(sys.argv[2]))
else:
    cases()

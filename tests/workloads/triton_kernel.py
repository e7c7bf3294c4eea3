"""The kernel of `frameworks.py triton`. Triton reads its source, and wants it at the top of a module."""

import triton
import triton.language as tl


@triton.jit  # type: ignore[untyped-decorator]
def triton_add(x: tl.tensor) -> None:
    at = x + tl.arange(0, 32)
    tl.store(at, tl.load(at) + 1)

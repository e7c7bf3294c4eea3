"""gpu-prof from Python: read any trace as tables and findings, or record a block of the running program.

run = gpu_prof.load("train.gpuprof")
run.kernels.to_pandas().groupby("line").duration_ns.sum()

with gpu_prof.profile() as run:
    train_step()
print(run.explain())
"""

from ._command import GpuProfError, GpuProfWarning
from ._findings import Finding, Gap, Instance, Source
from ._profile import profile
from ._run import Run, load

__all__ = ["Finding", "Gap", "GpuProfError", "GpuProfWarning", "Instance", "Run", "Source", "load", "profile"]

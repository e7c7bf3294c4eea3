"""Records two blocks with `gpu_prof.profile()`, on the fake driver, and prints what each holds."""

import ctypes
import os
import subprocess
import threading

import gpu_prof

driver = ctypes.CDLL("libcuda.so.1")
NAMES = {name: ctypes.create_string_buffer(name.encode()) for name in ["outside", "first", "second", "of_a_thread"]}


def launch(name: str) -> None:
    driver.cuLaunchKernel(NAMES[name], 1, 1, 1, 1)


driver.cuInit(0)
launch("outside")
with gpu_prof.profile("first %p.gpuprof") as first:
    for _ in range(3):
        launch("first")
    thread = threading.Thread(target=launch, args=["of_a_thread"])
    thread.start()
    thread.join()
launch("outside")
try:
    with gpu_prof.profile() as second:
        launch("second")
        with gpu_prof.profile():
            pass
except gpu_prof.GpuProfError as error:
    print(error)
launch("outside")
for run in first, second:
    print(run.query("SELECT name, function, count(*) AS n FROM kernels GROUP BY 1, 2 ORDER BY 1").to_pydict())
print(second.devices["name"].to_pylist(), second.warnings.num_rows)
inherited = subprocess.run(["env"], capture_output=True, text=True).stdout
print("GPU_PROF_AGENT" in inherited, second.paths[0].name == f"profile-{os.getpid()}-1.gpuprof")

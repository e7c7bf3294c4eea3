#!/usr/bin/env bash
# Installs the wheel from the folder $1 and the tarball $2 outside the checkout, and uses each.
set -euo pipefail
checkout=$PWD
cd "$(mktemp -d)"

# Debian's pip wants certificates that only an installed system has.
"$GPU_PROF_TEST_PYTHONS/3.12/bin/python" -m venv wheel
wheel/bin/pip install --quiet --no-index --find-links "$1" 'gpu-prof[cu13]'
mkdir tarball
tar -xf "$2" --strip-components 1 -C tarball
cc -o marker_storm "$checkout/tests/workloads/marker_storm.c" -I "$GPU_PROF_TEST_CUDA/include" -ldl

for package in wheel tarball; do
  $package/bin/gpu-prof run --backend mock -o $package.gpuprof -- ./marker_storm 4000 &>log
  $package/bin/gpu-prof stats $package.gpuprof -r ranges --format csv >ranges.csv
  grep -q ',1000,.*:model.layers.11.self_attention$' ranges.csv
  $package/bin/gpu-prof explain $package.gpuprof >explained
  grep -q 'Estimated saving' explained
  $package/bin/gpu-prof explain "$checkout/tests/walkthroughs/train.gpuprof" >explained
  grep -q '60%  train.py:15 in count_correct' explained
  echo "ok    the $package records and explains, also what x86-64 has recorded"
done

LD_DEBUG=files wheel/bin/gpu-prof counters plan ipc --chip gh100 >plan.txt 2>loaded
grep -q "calling init: $PWD/wheel/.*libcupti.so.13" loaded
wheel/bin/python -c 'import gpu_prof, gpu_prof_counters'
echo "ok    the wheel plans counters with NVIDIA's CUPTI for Arm"

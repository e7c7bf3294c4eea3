#!/usr/bin/env bash
# Puts the other linters, and the tools that read our output, in target.
set -euo pipefail

python3 -m venv target/lint-tools
target/lint-tools/bin/pip install --quiet --no-compile --requirement ci/requirements.txt

# The real nsys reads our SQLite export. It comes inside Nsight Compute.
if [[ ! -x $NSYS ]]; then
  micromamba create --quiet --yes --prefix "$PWD/target/nsys" --channel conda-forge --no-deps nsight-compute=2025.3.1
fi

# The real nvprof reads the file of `gpu-prof nvprof -o`, and its tables are compared with ours.
if [[ ! -x $NVPROF ]]; then
  micromamba create --quiet --yes --prefix "$PWD/target/nvprof" --channel conda-forge cuda-nvprof=12.9.79
fi

# The real promtool checks the file of --prometheus. Only it is taken from its package, which may bring a server that would start.
if [[ ! -x $PROMTOOL ]]; then
  if ((EUID == 0)); then apt-get update -qq; else sudo apt-get update -qq; fi
  mkdir -p target/promtool
  (cd target/promtool && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; })
  dpkg-deb --fsys-tarfile target/promtool/*.deb | tar --extract --directory target/promtool ./usr/bin/promtool
  rm target/promtool/*.deb
fi

#!/usr/bin/env bash
# Installs the linters, and what the bindings and the tests need. Rust, Python 3, pip and micromamba are taken as given.
set -euo pipefail

missing=()
for package in g++ gfortran libclang-dev cppcheck libmpich-dev libopenmpi-dev mpich openmpi-bin shellcheck tmux util-linux valgrind; do
  dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
command -v npm >/dev/null || missing+=(nodejs npm)
# Its pprof reads our export.
command -v go >/dev/null || missing+=(golang-go)
# Ubuntu has no such packages, so there CHROMIUM and FIREFOX have to name the browsers.
[[ -n ${CHROMIUM:-} ]] || command -v chromium chromium-headless-shell >/dev/null || missing+=(chromium-headless-shell)
[[ -n ${FIREFOX:-} ]] || command -v firefox-esr firefox >/dev/null || missing+=(firefox-esr)
as_root=()
((EUID == 0)) || as_root=(sudo)
if ((${#missing[@]})); then
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

python3 -m venv target/lint-tools
target/lint-tools/bin/pip install --quiet --requirement ci/requirements.txt
npm ci --silent --prefix tests/browser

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
  "${as_root[@]}" apt-get update -qq
  mkdir -p target/promtool
  (cd target/promtool && { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; })
  dpkg-deb --fsys-tarfile target/promtool/*.deb | tar --extract --directory target/promtool ./usr/bin/promtool
  rm target/promtool/*.deb
fi

#!/usr/bin/env bash
# Installs Debian's packages for the linters, the bindings and the tests. Rust, Python 3, pip and micromamba are taken as given.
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

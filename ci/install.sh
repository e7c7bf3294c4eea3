#!/usr/bin/env bash
# Installs the linters, and what the bindings and the tests need. Rust, Python 3 and pip are taken as given.
set -euo pipefail

missing=()
for package in g++ libclang-dev cppcheck shellcheck util-linux; do
  dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
if ((${#missing[@]})); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

python3 -m venv target/lint-tools
target/lint-tools/bin/pip install --quiet --requirement ci/requirements.txt

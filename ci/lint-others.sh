#!/usr/bin/env bash
# Shell, Python, C, C++ and CUDA.
set -euo pipefail
PATH=$PWD/target/lint-tools/bin:$PATH

shellcheck .ci/run ci/*.sh

ruff format --check tests
ruff check tests
mypy tests/workloads tests/readers
node --check tests/readers/perfetto_wasm.js

clang-format --dry-run --Werror examples/plugins/c/* crates/plugin/include/* tests/fakes/* tests/workloads/*.{cu,cuh,cpp}
cppcheck --quiet --error-exitcode=1 --enable=warning,portability --inline-suppr -I crates/plugin/include \
  examples/plugins/c/*.c tests/fakes/*.{c,cpp} tests/workloads/*.cpp

# The workloads run only on a GPU, so here the compiler is all that checks them.
cuda=$(echo target/lint-tools/lib/python3*/site-packages/nvidia/cu13)
for source in tests/workloads/*.{cu,cpp}; do
  "$cuda/bin/nvcc" --Werror all-warnings --compiler-options -Wall,-Werror --compile -o target/workload.o "$source"
done

#!/usr/bin/env bash
# Shell, Python, JavaScript, CSS, C, C++ and CUDA.
set -euo pipefail
PATH=$PWD/target/lint-tools/bin:$PWD/tests/browser/node_modules/.bin:$PATH

shellcheck .ci/run ci/*.sh tests/arm/*.sh

python=(python crates/gpu-prof/python crates/gpu-prof-counters/python examples/counters/python examples/sql examples/walkthroughs tests/workloads tests/readers)
ruff format --check "${python[@]}" tests/fakes/site-packages/torch
ruff check "${python[@]}" tests/fakes/site-packages/torch
mypy "${python[@]}"
# Apart, or the workloads' `import torch` would be checked against it.
mypy tests/fakes/site-packages/torch
node --check tests/readers/perfetto_wasm.js

biome ci --error-on-warnings --colors=off
tsc --project tests/browser

clang-format --dry-run --Werror examples/*/c*/* examples/*/*.cu crates/*/include/* tests/fakes/*.* tests/amd/*.* tests/plugins/*/* tests/workloads/*.{c,cu,cuh,cpp}
cppcheck --quiet --error-exitcode=1 --enable=warning,portability --inline-suppr -I crates/plugin/include \
  -I crates/gpu-prof-counters/include examples/*/c/*.c tests/plugins/*/*.c tests/{amd,fakes,workloads}/*.{c,cpp}

# The workloads run only on a GPU, so here the compiler is all that checks them.
cuda=$(echo target/lint-tools/lib/python3*/site-packages/nvidia/cu13)
for source in tests/workloads/*.{cu,cpp} examples/counters/c*/* examples/*/*.cu; do
  "$cuda/bin/nvcc" --Werror all-warnings --compiler-options -Wall,-Werror --compile -o target/workload.o \
    -I crates/gpu-prof-counters/include "$source"
done

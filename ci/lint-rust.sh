#!/usr/bin/env bash
set -euo pipefail

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
cargo xtask bindgen --check

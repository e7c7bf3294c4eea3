#!/usr/bin/env bash
set -euo pipefail

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
for example in examples/*/rust/Cargo.toml; do
  cargo fmt --manifest-path "$example" --check
  cargo clippy --manifest-path "$example" --target-dir target/examples -- -D warnings
done
cargo xtask bindgen --check

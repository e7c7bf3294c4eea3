//! Builds the injected libraries, so that the binary can carry them. Artifact dependencies would do this, but need nightly Rust.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// The folders of the crates that the agent is made of.
const SOURCES: [&str; 7] =
    ["gpu-prof-core", "loops", "record", "recording", "support/strings", "support/system", "sys"];

/// Each is the package `gpu-prof-NAME`.
const LIBRARIES: [&str; 2] = ["agent", "mpi_preload"];

fn main() {
    // So that the tests which need the corpus show as ignored without it.
    println!("cargo::rustc-check-cfg=cfg(has_corpus)\ncargo::rerun-if-env-changed=GPU_PROF_CORPUS");
    if env::var_os("GPU_PROF_CORPUS").is_some() {
        println!("cargo::rustc-cfg=has_corpus");
    }

    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let workspace = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("../..");
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    // The fuzz targets run no program, and the agent would be half of their build.
    if out.ancestors().nth(3).is_some_and(|profile| profile.ends_with("fuzz")) {
        println!("cargo::rerun-if-changed=build.rs");
        let write = |name| std::fs::write(out.join(format!("{name}.so")), "").expect("OUT_DIR can be written");
        return LIBRARIES.into_iter().for_each(write);
    }
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. One folder beside the profiles serves them all, and clippy too.
    let in_usual_place = out.ancestors().nth(2).is_some_and(|folder| folder.ends_with("build"));
    let build_folder = out.ancestors().nth(4).filter(|_| in_usual_place).unwrap_or(&out).join("embedded-agent");

    let status = Command::new(variable("CARGO"))
        .args(["build", "--profile", "agent", "--target"])
        .arg(&target)
        .args(LIBRARIES.map(|name| format!("--package=gpu-prof-{}", name.replace('_', "-"))))
        .arg("--target-dir")
        .arg(&build_folder)
        .current_dir(&workspace)
        .env("CARGO_BUILD_BUILD_DIR", &build_folder)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .status()
        .expect("cargo can be started");
    assert!(status.success(), "the agent did not build");
    for name in LIBRARIES {
        let library = build_folder.join(&target).join(format!("agent/libgpu_prof_{name}.so"));
        std::fs::copy(library, out.join(format!("{name}.so"))).expect("the library was built");
    }

    let crates = SOURCES.map(|name| format!("crates/{name}"));
    for path in crates.iter().map(String::as_str).chain([
        "Cargo.toml",
        "Cargo.lock",
        "config/communication-kernels.txt",
        "config/counters",
        "config/scenarios",
    ]) {
        println!("cargo::rerun-if-changed={}", workspace.join(path).display());
    }
}

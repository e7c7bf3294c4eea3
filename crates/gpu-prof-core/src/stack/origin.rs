//! Whose code a frame is, told from its path alone, so that it is the same on every machine.

use super::frame::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    /// The standard library, or an installed package.
    Library,
    /// Written by a compiler or an installer, so that nobody can edit it.
    Generated,
    Label,
}

const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
/// Python's frozen modules, and what `torch.fx` and Dynamo pass to `exec`.
const GENERATED_NAMES: [&str; 3] = ["<frozen ", "<eval_with_key>", "<torch_dynamo"];
/// Inductor names a module by its hash.
const INDUCTOR_STEM_LENGTH: usize = 52;
/// It is in the name of each function that nvcc or Clang writes to launch a kernel.
pub const DEVICE_STUB: &str = "__device_stub_";
/// How the paths of the system's headers and libraries begin, and those of Rust's standard library.
const SYSTEM_PATHS: [&str; 9] = [
    "/usr/include/",
    "/usr/local/include/",
    "/usr/lib/",
    "/usr/lib64/",
    "/lib/",
    "/lib64/",
    "/opt/nvidia/",
    "/rustc/",
    "/rust/deps/",
];
/// What is in the path of a compiler's or a package manager's files, wherever that is installed.
const TOOLCHAIN_FOLDERS: [&str; 11] = [
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/libstdc++-v3/",
    "/sysroot/",
    "/targets/x86_64-linux/",
    "/targets/sbsa-linux/",
    "/lib/rustlib/",
    "/registry/src/index.crates.io-",
    "/.cargo/registry/",
    "/.cargo/git/",
];
/// The headers that come with CUDA and ROCm, also in a conda environment.
const TOOLKIT_HEADERS: [&str; 11] = [
    "/include/crt/",
    "/include/cccl/",
    "/include/thrust/",
    "/include/cub/",
    "/include/hip/",
    "/include/cuda_runtime",
    "/include/cuda_fp",
    "/include/cuda_bf",
    "/include/cuda_pipeline",
    "/include/device_atomic_functions",
    "/include/sm_",
];

impl<'a> Frame<'a> {
    /// As in "transformers/trainer.py", for a file of an installed Python package.
    pub fn path_in_packages(self) -> Option<&'a str> {
        PACKAGE_FOLDERS.iter().find_map(|folder| self.file.rsplit_once(folder)?.1.strip_prefix('/'))
    }

    pub fn origin(self) -> Origin {
        let (folders, name) = self.file.rsplit_once('/').unwrap_or(("", self.file));
        // What pip writes for a package's command.
        let is_entry_point = folders.ends_with("/bin") && !name.contains('.') && self.function == "<module>";
        if self.is_label() {
            Origin::Label
        } else if GENERATED_NAMES.iter().any(|start| self.file.starts_with(start))
            || is_by_inductor(name)
            || is_entry_point
            // What Inductor passes to `exec` for each of its kernels.
            || (self.file, self.function) == ("<string>", "launcher")
            || self.function.contains(DEVICE_STUB)
            || name.contains(".cudafe1.")
        {
            Origin::Generated
        } else if is_installed(self.file) || name == "sitecustomize.py" || self.line == 0 && !name.ends_with(".py") {
            Origin::Library
        } else {
            Origin::User
        }
    }
}

pub fn is_by_inductor(path: &str) -> bool {
    let is_hash = |stem: &str| stem.len() == INDUCTOR_STEM_LENGTH && stem.bytes().all(|c| c.is_ascii_alphanumeric());
    let stem = path.rsplit('/').next().and_then(|name| name.strip_suffix(".py"));
    stem.is_some_and(|stem| stem.starts_with('c') && is_hash(stem))
}

/// Whether a source file or a binary belongs to the system, a toolchain or an installed package.
pub fn is_installed(path: &str) -> bool {
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
    is_of_python(folders) || !path.ends_with(".py") && is_of_toolchain(path)
}

fn is_of_toolchain(path: &str) -> bool {
    // As in /usr/local/cuda-13.0/include and /opt/rocm/lib. A project may have a folder `cuda` too, but not there.
    let is_toolkit = |start| {
        let after_version =
            path.strip_prefix(start).map(|rest| rest.trim_start_matches(|c: char| "-.0123456789".contains(c)));
        after_version.is_some_and(|rest| ["/include/", "/lib", "/targets/"].iter().any(|own| rest.starts_with(own)))
    };
    SYSTEM_PATHS.iter().any(|start| path.starts_with(start))
        || TOOLCHAIN_FOLDERS.iter().chain(&TOOLKIT_HEADERS).any(|folder| path.contains(folder))
        || ["/usr/local/cuda", "/opt/cuda", "/opt/rocm"].into_iter().any(is_toolkit)
}

fn is_of_python(folders: &str) -> bool {
    // As in lib/python3.12, lib64/python3.13t and lib/python312.zip.
    let is_standard = |parent: &str, name: &str| matches!(parent, "lib" | "lib64") && name.starts_with("python3");
    let names = folders.split('/');
    names.clone().any(|name| PACKAGE_FOLDERS.contains(&name) || name.ends_with(".egg"))
        || names.clone().zip(names.skip(1)).any(|(parent, name)| is_standard(parent, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn native_code_is_the_users_only_outside_toolchains_and_with_a_line() {
        let of = |file, line, function| Frame { file, line, function }.origin();
        let users =
            "/src/a.cu /src/include/a.cuh /src/cuda/include/a.h /usr/local/cuda/samples/a.cu /usr/src/app/main.rs";
        let libraries = "/usr/include/c++/12/bits/invoke.h /usr/local/cuda-13.0/include/cuda/std/tuple \
            /env/targets/x86_64-linux/include/cuda_runtime.h /opt/rocm-6.3.0/include/rocprim/a.hpp \
            /rustc/5980/library/core/src/ops/function.rs /home/a/.cargo/registry/src/mirror/cudarc-0.17.0/src/lib.rs";
        users.split(' ').for_each(|file| assert_eq!(of(file, 1, "f"), Origin::User, "{file}"));
        libraries.split(' ').for_each(|file| assert_eq!(of(file, 1, "f"), Origin::Library, "{file}"));
        assert_eq!(of("/src/app", 0, "main"), Origin::Library);
        assert_eq!(of("/tmp/tmpxft_0-6_a.cudafe1.stub.c", 3, "f"), Origin::Generated);
        assert_eq!(of("/src/a.hip", 4, "app::__device_stub__scale<float>"), Origin::Generated);
    }

    #[test]
    fn a_path_tells_whose_code_it_is() {
        let inductor = format!("/cache/ab/cab{}.py", "x7".repeat(24) + "z");
        let expected: [(Origin, &[&str]); 3] = [
            (Origin::User, &["train.py", "/home/a/lib/model.py", "/a/python3/b.py", "/a/bin/run.py", "<string>"]),
            (
                Origin::Library,
                &["/usr/lib/python3/dist-packages/a.py", "/opt/conda/lib/python3.9/json/b.py", "site-packages/c/d.py"],
            ),
            (Origin::Generated, &["<frozen runpy>", "<eval_with_key>.3", &inductor, "/venv/bin/torchrun"]),
        ];
        for (origin, files) in expected {
            files
                .iter()
                .for_each(|file| assert_eq!(Frame { file, line: 1, function: "<module>" }.origin(), origin, "{file}"));
        }
    }
}

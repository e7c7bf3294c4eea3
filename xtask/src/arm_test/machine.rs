//! An emulated Arm machine with Debian, which sees the checkout at its own path.
//!
//! It is a whole machine, since QEMU's user mode lacks `process_vm_readv`. As on Grace, its pages are larger than 4 KB, and
//! its libraries sign their return addresses.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::shell;

/// The Python of that Debian.
pub const PYTHON: &str = "3.13";
const DEBIAN: &str = "trixie";
const PACKAGES: &str = "bash,coreutils,dash,diffutils,findutils,grep,sed,mawk,tar,gzip,util-linux,bsdutils,mount,kmod,\
    procps,iproute2,libc-bin,base-files,linux-image-arm64-16k,g++,gfortran,libc6-dev,python3-venv,libmpich-dev,mpich,\
    libopenmpi-dev,openmpi-bin";

/// Run in the machine's folder. The root is to be the initramfs, so it loses what no test needs.
const PACK_ROOT: &str = r#"set -eo pipefail
    rm -rf root && mkdir root && tar -xf root.tar -C root --exclude=./dev --exclude=./usr/share/{doc,man,locale}
    mv root/boot/vmlinuz-* kernel
    find root/usr/lib/modules -name '*.ko*' | grep -Ev '/(9p|netfs|virtio)/' | xargs rm
    (cd root && find . | cpio --quiet -o -H newc -R 0:0) >root.cpio
    rm -rf root root.tar"#;

pub struct Machine {
    pub folder: PathBuf,
}

impl Machine {
    /// Fetches Debian into `target/arm`, unless it is there already.
    pub fn get() -> Result<Machine> {
        let folder = shell::root()?.join("target/arm");
        shell::install_once(&folder, &format!("{DEBIAN} {PACKAGES}"), || {
            std::fs::create_dir_all(&folder)?;
            let mut fetch = Command::new("mmdebstrap");
            fetch.args(["--variant=extract", "--architectures=arm64", "--include", PACKAGES, DEBIAN, "root.tar"]);
            shell::run(fetch.current_dir(&folder)).context("this needs Debian's mmdebstrap")?;
            shell::run(Command::new("bash").args(["-c", PACK_ROOT]).current_dir(&folder))
        })?;
        Ok(Machine { folder })
    }

    /// Boots it, runs a script of bash's in the checkout, and fails unless that succeeds.
    pub fn run(&self, script: &str) -> Result<()> {
        let (root, scratch) = (shell::root()?, tempfile::tempdir()?);
        let passed = self.folder.join("passed");
        std::fs::remove_file(&passed).ok();
        std::fs::copy(root.join("tests/arm/init.sh"), scratch.path().join("init"))?;
        std::fs::write(scratch.path().join("checkout"), root.as_os_str().as_encoded_bytes())?;
        std::fs::write(scratch.path().join("script"), format!("set -e\n{script}\ntouch {}", quoted(&passed)?))?;
        let join = r#"printf '%s\n' init checkout script | cpio --quiet -o -H newc -R 0:0 | cat "$0" - >initramfs"#;
        shell::run(Command::new("sh").args(["-c", join]).arg(self.folder.join("root.cpio")).current_dir(&scratch))?;

        let mut qemu = Command::new("qemu-system-aarch64");
        // The architecture's own signing algorithm, and SVE, are slow to emulate.
        qemu.args(["-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-m", "6G", "-nic", "none"]);
        qemu.args(["-smp", &std::thread::available_parallelism()?.get().min(8).to_string()]);
        qemu.args(["-display", "none", "-serial", "stdio", "-no-reboot", "-append", "quiet panic=-1"]);
        qemu.args(["-virtfs", "local,path=.,mount_tag=checkout,security_model=none,multidevs=remap"]);
        qemu.arg("-kernel").arg(self.folder.join("kernel")).arg("-initrd").arg(scratch.path().join("initramfs"));
        shell::run(qemu.current_dir(root).stdin(Stdio::null())).context("this needs Debian's qemu-system-arm")?;
        ensure!(passed.exists(), "the checks on the emulated machine failed");
        Ok(())
    }
}

/// As one word of a script.
pub fn quoted(word: impl AsRef<Path>) -> Result<String> {
    Ok(shlex::try_quote(&word.as_ref().to_string_lossy())?.into_owned())
}

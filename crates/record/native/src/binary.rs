//! A loaded program or library: which file it is, and whether its frames are wanted.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Range;

use gpu_prof_core::Address;

use crate::ffi;

/// How the names of the drivers, the runtimes and their tracing libraries begin. The call's own name stands for them.
const BELOW_THE_CALL: [&str; 8] = [
    "libcuda.so",
    "libcudart",
    "libcupti",
    "libamdhip64",
    "libhsa-runtime64",
    "librocprofiler",
    "libroctracer",
    "libroctx",
];
/// It matches no file.
const REPLACED: &str = "replaced";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    BelowTheCall,
    Python,
    Caller,
}

pub struct Binary {
    pub path: String,
    pub build: String,
    pub role: Role,
    base: usize,
    code: Range<usize>,
}

impl Binary {
    pub fn holding(address: usize) -> Option<Binary> {
        let ffi::Loaded { name, base, code, notes } = ffi::loaded_at(address)?;
        // The loader's name is empty for the program, and may be relative to a folder that the process has left.
        let mapped = file_mapped_at(address).unwrap_or(name);
        let (path, is_deleted) = mapped.strip_suffix(" (deleted)").map_or((&*mapped, false), |path| (path, true));
        let of_file = || fs::metadata(path).ok().filter(|_| !is_deleted).map(|file| Address::build_of_file(&file));
        let build = notes.iter().find_map(|notes| build_id(notes)).map(Address::build_of_id).or_else(of_file);
        let is_agent = code.contains(&(Binary::holding as *const () as usize));
        let role = if is_agent { Role::BelowTheCall } else { role_of(path) };
        Some(Binary { path: path.to_owned(), build: build.unwrap_or_else(|| REPLACED.to_owned()), role, base, code })
    }

    pub fn holds(&self, address: usize) -> bool {
        self.code.contains(&address)
    }

    pub fn offset_of(&self, address: usize) -> u64 {
        address.wrapping_sub(self.base) as u64
    }
}

fn role_of(path: &str) -> Role {
    let name = path.rsplit('/').next().unwrap_or_default();
    let after_python = name.strip_prefix("lib").unwrap_or(name).strip_prefix("python");
    if BELOW_THE_CALL.iter().any(|start| name.starts_with(start)) {
        Role::BelowTheCall
    } else if after_python.is_some_and(|rest| rest.is_empty() || rest.starts_with('3')) {
        Role::Python
    } else {
        Role::Caller
    }
}

fn file_mapped_at(address: usize) -> Option<String> {
    let path_in = |line: Vec<u8>| {
        let line = String::from_utf8_lossy(&line);
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/').filter(|_| range.contains(&address))?..].to_owned())
    };
    BufReader::new(File::open("/proc/self/maps").ok()?).split(b'\n').map_while(Result::ok).find_map(path_in)
}

/// Each note is the length of its owner's name, that of its content, its type, and then those two, padded to four bytes.
fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    const NT_GNU_BUILD_ID: usize = 3;
    loop {
        let word = |at: usize| Some(u32::from_ne_bytes(*notes.get(4 * at..)?.first_chunk()?) as usize);
        let (owner_bytes, content_bytes, kind) = (word(0)?, word(1)?, word(2)?);
        let (owner, rest) = notes[12..].split_at_checked(owner_bytes.next_multiple_of(4))?;
        if (owner, kind) == (b"GNU\0", NT_GNU_BUILD_ID) {
            return rest.get(..content_bytes);
        }
        notes = rest.get(content_bytes.next_multiple_of(4)..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_the_role() {
        let expected = [
            (Role::BelowTheCall, "/usr/lib/libcuda.so.580.65 /a/libcudart-9335f6a2.so.12 /b/librocprofiler-sdk.so.1"),
            (Role::Python, "/usr/bin/python3.12 /a/libpython3.13t.so.1.0 /venv/bin/python"),
            (Role::Caller, "/a/libtorch_python.so /a/python_tests /a/libcuda_kernels.so /python3/app"),
        ];
        for (role, paths) in expected {
            paths.split(' ').for_each(|path| assert_eq!(role_of(path), role, "{path}"));
        }
    }

    #[test]
    fn the_build_id_is_found_among_other_notes_and_never_beyond_their_end() {
        let note = |kind: u32, content: [u8; 4]| {
            [4u32.to_ne_bytes(), 3u32.to_ne_bytes(), kind.to_ne_bytes(), *b"GNU\0", content]
        };
        let notes = [note(1, [9; 4]), note(3, [1, 2, 3, 0])].concat().concat();
        assert_eq!(build_id(&notes), Some(&[1, 2, 3][..]));
        assert!((0..notes.len() - 1).all(|length| build_id(&notes[..length]).is_none()));
    }
}

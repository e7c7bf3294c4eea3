//! Finds the library and its ABI, and asks it what it knows locally.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use gpu_prof_core::{Problem, ProblemKind};
use gpu_prof_interpose::file_holding;

use crate::abi::{Abi, Family, Handle, RawStatus, SUCCESS, Status};

/// MPICH's `MPI_MAX_LIBRARY_VERSION_STRING`, which is the largest.
const VERSION_BYTES: usize = 8192;

/// Gives a number, or a handle.
type Query = unsafe extern "C" fn(Handle, *mut usize) -> c_int;

/// A loaded library, which stays loaded.
#[derive(Clone, Copy)]
struct Loaded(usize);

pub struct Library {
    pub abi: Abi,
    pub path: PathBuf,
    loaded: Loaded,
    type_size: Query,
    error_class: Query,
    comm_rank: Query,
    comm_size: Query,
    comm_test_inter: Query,
    comm_group: Query,
    comm_remote_group: Query,
    group_size: Query,
    group_free: unsafe extern "C" fn(*mut Handle) -> c_int,
    group_translate_ranks: unsafe extern "C" fn(Handle, c_int, *const c_int, Handle, *mut c_int) -> c_int,
    request_get_status: unsafe extern "C" fn(Handle, *mut c_int, *mut RawStatus) -> c_int,
}

pub struct Members {
    pub own_rank: u32,
    pub ranks: u32,
    /// The ranks in `MPI_COMM_WORLD` of each group's first members. An intercommunicator has two.
    pub groups: Vec<Vec<i32>>,
}

fn look_up(scope: *mut c_void, name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: a plain look-up. One that fails leaves an error, which is cleared so that the program does not find it.
    unsafe {
        let found = libc::dlsym(scope, name.as_ptr());
        libc::dlerror();
        (!found.is_null()).then_some(found as usize)
    }
}

impl Loaded {
    fn holding(address: usize) -> Option<Loaded> {
        let path = CString::new(file_holding(address)?.into_os_string().into_vec()).ok()?;
        // SAFETY: NOLOAD runs no code.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Loaded(handle as usize))
    }

    fn symbol(self, name: &str) -> Option<usize> {
        look_up(self.0 as *mut c_void, name)
    }

    /// # Safety
    /// `F` is that function's type.
    unsafe fn function<F>(self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise.
        self.symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    fn version(self) -> Option<String> {
        let (mut text, mut length) = (vec![0u8; VERSION_BYTES + 1], 0);
        // SAFETY: the signature is the same in every ABI, and the buffer is as large as any asks for.
        unsafe {
            let get: unsafe extern "C" fn(*mut c_char, *mut c_int) -> c_int =
                self.function("PMPI_Get_library_version")?;
            get(text.as_mut_ptr().cast(), &mut length);
        }
        Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
    }

    /// Both families can also be built for the ABI of MPI 5, under their usual names.
    fn has_standard_abi(self) -> bool {
        let (mut major, mut minor) = (-1, -1);
        // SAFETY: the signature is the same in every ABI.
        unsafe {
            self.function::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("PMPI_Abi_get_version")
                .map(|get| get(&mut major, &mut minor))
        };
        major >= 0
    }

    fn abi(self) -> Option<Abi> {
        if self.has_standard_abi() {
            return None;
        }
        // A program has its own copy of each variable that it names, and the library then uses that.
        let variable = |name: &str| self.symbol(name).map(|own| look_up(libc::RTLD_DEFAULT, name).unwrap_or(own));
        // MPICH's header names this function, so a layer that only passes the version on lacks it.
        let is_mpich = || self.symbol("MPIR_Dup_fn").and(self.version()).is_some_and(|own| Abi::names_mpich(&own));
        Abi::open_mpi(variable).or_else(|| is_mpich().then_some(Abi::MPICH))
    }
}

impl Library {
    /// `init` is the `MPI_Init` that has just succeeded, which may be another tool's.
    pub fn behind(init: usize) -> Result<Library, Problem> {
        const ANY: &str = "PMPI_Comm_rank";
        let inside = Loaded::holding(init).and_then(|own| own.symbol(ANY)).or_else(|| look_up(libc::RTLD_DEFAULT, ANY));
        let inside = inside.unwrap_or(init);
        let path = file_holding(inside).map(|path| path.canonicalize().unwrap_or(path)).unwrap_or_default();
        Loaded::holding(inside).and_then(|loaded| Library::new(loaded, path.clone())).ok_or_else(|| {
            let cause = format!("MPI calls are not recorded, since the ABI of {} is not known", path.display());
            Problem::new(ProblemKind::Other, cause, "Use Open MPI, or a library with MPICH's ABI")
        })
    }

    fn new(loaded: Loaded, path: PathBuf) -> Option<Library> {
        // SAFETY: these are the standard's signatures. An `int` is passed in the low half of a handle's register, and is
        // written to the low half of one that was 0.
        unsafe {
            Some(Library {
                abi: loaded.abi()?,
                path,
                loaded,
                type_size: loaded.function("PMPI_Type_size_x")?,
                error_class: loaded.function("PMPI_Error_class")?,
                comm_rank: loaded.function("PMPI_Comm_rank")?,
                comm_size: loaded.function("PMPI_Comm_size")?,
                comm_test_inter: loaded.function("PMPI_Comm_test_inter")?,
                comm_group: loaded.function("PMPI_Comm_group")?,
                comm_remote_group: loaded.function("PMPI_Comm_remote_group")?,
                group_size: loaded.function("PMPI_Group_size")?,
                group_free: loaded.function("PMPI_Group_free")?,
                group_translate_ranks: loaded.function("PMPI_Group_translate_ranks")?,
                request_get_status: loaded.function("PMPI_Request_get_status")?,
            })
        }
    }

    pub fn symbol(&self, name: &str) -> Option<usize> {
        self.loaded.symbol(name)
    }

    #[inline]
    fn ask(&self, query: Query, about: Handle) -> Option<usize> {
        let mut answer = 0;
        // SAFETY: each is asked only about a handle of its kind that the library has made or is about to be given.
        (unsafe { query(about, &mut answer) } == SUCCESS).then_some(answer)
    }

    /// Of that many elements. With none, the datatype need not be valid.
    #[inline]
    pub fn bytes(&self, count: i64, datatype: Handle) -> Option<u64> {
        const MPICH_BUILT_IN: usize = 0x4c;
        let size = match datatype {
            _ if count == 0 => 0,
            _ if self.abi.family == Family::Mpich && datatype >> 24 == MPICH_BUILT_IN => datatype >> 8 & 0xff,
            _ if self.abi.is_datatype(datatype) => self.ask(self.type_size, datatype)?,
            _ => return None,
        };
        u64::try_from(count).ok()?.checked_mul(size as u64)
    }

    /// Such a receive has taken its message even so.
    pub fn is_truncation(&self, error: i32) -> bool {
        error > SUCCESS && self.ask(self.error_class, error as usize) == Some(self.abi.err_truncate as usize)
    }

    /// It neither waits for the request nor frees it.
    pub fn is_cancelled(&self, request: Handle) -> bool {
        let (mut is_complete, mut status) = (0, RawStatus::default());
        // SAFETY: the library has just taken this request in `MPI_Cancel`.
        unsafe { (self.request_get_status)(request, &mut is_complete, &mut status) };
        is_complete != 0 && matches!(self.abi.status(status), Status { is_cancelled: true, .. })
    }

    /// Of a communicator that the library has just made. Only `most` of each group are listed, since Open MPI looks
    /// through the whole world for each.
    pub fn members(&self, comm: Handle, most: usize) -> Option<Members> {
        let is_inter = self.ask(self.comm_test_inter, comm)? != 0;
        let groups = [Some(self.comm_group), is_inter.then_some(self.comm_remote_group)].into_iter().flatten();
        let in_world = |query| {
            let world = self.abi.comm_world;
            self.with_group(self.comm_group, world, |world| {
                self.with_group(query, comm, |group| self.translate(group, most, world))
            })
        };
        Some(Members {
            own_rank: self.ask(self.comm_rank, comm)? as u32,
            ranks: self.ask(self.comm_size, comm)? as u32,
            groups: groups.map(in_world).collect::<Option<_>>()?,
        })
    }

    fn with_group<T>(&self, query: Query, comm: Handle, action: impl FnOnce(Handle) -> Option<T>) -> Option<T> {
        let mut group = self.ask(query, comm)?;
        let result = action(group);
        // SAFETY: the group is ours.
        unsafe { (self.group_free)(&mut group) };
        result
    }

    fn translate(&self, group: Handle, most: usize, world: Handle) -> Option<Vec<i32>> {
        let count = self.ask(self.group_size, group)?.min(most);
        let (ranks, mut found) = (Vec::from_iter(0..count as i32), vec![0; count]);
        // SAFETY: both arrays have that length.
        let result =
            unsafe { (self.group_translate_ranks)(group, count as i32, ranks.as_ptr(), world, found.as_mut_ptr()) };
        (result == SUCCESS).then_some(found)
    }
}

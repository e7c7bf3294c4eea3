//! What differs between the two families of MPI libraries, as their `mpi.h` has it.

/// An `int` in MPICH, and a pointer in Open MPI.
pub type Handle = usize;

/// The larger of the two is 24 bytes.
pub type RawStatus = [i32; 6];

pub const SUCCESS: i32 = 0;
pub const ANY_TAG: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    Mpich,
}

#[derive(Clone, Copy, Debug)]
pub struct Abi {
    pub family: Family,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub comm_null: Handle,
    pub datatype_null: Handle,
    pub any_source: i32,
    pub in_place: usize,
    /// `MPI_STATUSES_IGNORE` is the same.
    pub status_ignore: usize,
    pub err_truncate: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// `None` for `MPI_PROC_NULL`, and in an empty status.
    pub source: Option<u32>,
    pub tag: Option<u32>,
    pub bytes: u64,
    pub is_cancelled: bool,
}

impl Abi {
    pub const MPICH: Abi = Abi {
        family: Family::Mpich,
        comm_world: 0x4400_0000,
        comm_self: 0x4400_0001,
        comm_null: 0x0400_0000,
        datatype_null: 0x0c00_0000,
        any_source: -2,
        in_place: usize::MAX,
        status_ignore: 1,
        err_truncate: 14,
    };

    /// Its handles are the addresses of its variables.
    pub fn open_mpi(variable: impl Fn(&str) -> Option<usize>) -> Option<Abi> {
        Some(Abi {
            family: Family::OpenMpi,
            comm_world: variable("ompi_mpi_comm_world")?,
            comm_self: variable("ompi_mpi_comm_self")?,
            comm_null: variable("ompi_mpi_comm_null")?,
            datatype_null: variable("ompi_mpi_datatype_null")?,
            any_source: -1,
            in_place: 1,
            status_ignore: 0,
            err_truncate: 15,
        })
    }

    /// Whether that text of `MPI_Get_library_version` names a member of MPICH's ABI initiative.
    pub fn names_mpich(version: &str) -> bool {
        ["MPICH", "Intel(R) MPI", "MVAPICH"].iter().any(|name| version.contains(name))
    }

    /// From a register, whose upper half means nothing for an `int`.
    #[inline]
    pub fn handle(&self, word: usize) -> Handle {
        if self.family == Family::Mpich { word as u32 as usize } else { word }
    }

    /// It is false for those that the library would refuse. To ask about one could end the program, whose own call
    /// might only have returned an error.
    #[inline]
    pub fn is_datatype(&self, handle: Handle) -> bool {
        const KIND: usize = 0x3c00_0000;
        match self.family {
            Family::OpenMpi => handle != 0 && handle != self.datatype_null,
            Family::Mpich => handle & KIND == self.datatype_null && handle >> 30 != 0,
        }
    }

    #[inline]
    pub fn status(&self, raw: RawStatus) -> Status {
        let wide = |low: i32, high: u32| u64::from(low as u32) | u64::from(high) << 32;
        let (source, tag, bytes, is_cancelled) = match self.family {
            Family::OpenMpi => (raw[0], raw[1], wide(raw[4], raw[5] as u32), raw[3] != 0),
            Family::Mpich => (raw[2], raw[3], wide(raw[0], raw[1] as u32 >> 1), raw[1] & 1 != 0),
        };
        Status { source: source.try_into().ok(), tag: tag.try_into().ok(), bytes, is_cancelled }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_holds_more_than_four_gigabytes() {
        let expected = Status { source: Some(3), tag: Some(7), bytes: (5 << 32) + 0x8000_0000, is_cancelled: false };
        assert_eq!(Abi::MPICH.status([i32::MIN, 5 << 1, 3, 7, 0, 0]), expected);
        assert_eq!(Abi::open_mpi(|_| Some(8)).unwrap().status([3, 7, 0, 0, i32::MIN, 5]), expected);
    }
}

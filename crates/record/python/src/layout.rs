//! Where each release of CPython keeps what we read, in bytes, on a 64-bit machine. Patch releases move none of it.

/// How a frame tells its instruction.
#[derive(Clone, Copy)]
pub enum Position {
    /// An `int`, in units of that many bytes.
    Index { unit: i32 },
    /// A pointer into the bytecode, which lies at that offset of the code object.
    Pointer { bytecode: usize },
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub minor: u32,
    pub thread_frame: usize,
    /// Where `thread_frame` points to a `_PyCFrame`, the offset of the frame in that.
    pub cframe_frame: Option<usize>,
    pub thread_id: usize,
    /// Without it, the runtime has one current thread, which holds the GIL.
    pub thread_status: Option<usize>,
    pub frame_previous: usize,
    pub frame_code: usize,
    pub frame_position: usize,
    pub position: Position,
    /// From 3.12, the interpreter links in frames of its own, whose owner is [`FIRST_SHIM_OWNER`] or more.
    pub frame_owner: Option<usize>,
    pub frame_locals: usize,
    pub code_file: usize,
    pub code_name: usize,
    pub code_first_line: usize,
    pub code_line_table: usize,
    /// The sizes of `PyASCIIObject` and `PyCompactUnicodeObject`.
    pub text_headers: [usize; 2],
    /// The offset of the collector's state in the interpreter's. From 3.13, only `_Py_DebugOffsets` is sure to tell.
    pub collector: Option<usize>,
}

pub const THREAD_PREVIOUS: usize = 0;
pub const THREAD_NEXT: usize = 8;
pub const THREAD_INTERPRETER: usize = 16;
/// In a thread's status, while it holds the GIL.
pub const THREAD_IS_ACTIVE: u32 = 1 << 4;
pub const FIRST_SHIM_OWNER: u8 = 3;
pub const OBJECT_TYPE: usize = 8;
/// Of a text, of bytes, and of a dictionary.
pub const OBJECT_LENGTH: usize = 16;
pub const TYPE_NAME: usize = 24;
pub const TYPE_DEALLOC: usize = 48;
/// From 3.14, the low bits of a reference on a frame are flags.
pub const REFERENCE_TAGS: usize = 0b11;
/// In the collector's state up to 3.12: the first generation, a pointer to that, and the flag of a collection.
pub const COLLECTOR: [usize; 3] = [24, 96, 200];

const V9: Layout = Layout {
    minor: 9,
    thread_frame: 24,
    cframe_frame: None,
    thread_id: 176,
    thread_status: None,
    frame_previous: 24,
    frame_code: 32,
    frame_position: 104,
    position: Position::Index { unit: 1 },
    frame_owner: None,
    frame_locals: 360,
    code_file: 104,
    code_name: 112,
    code_first_line: 40,
    code_line_table: 120,
    text_headers: [48, 72],
    collector: Some(616),
};
const V10: Layout =
    Layout { minor: 10, frame_position: 96, position: Position::Index { unit: 2 }, frame_locals: 352, ..V9 };
const V11: Layout = Layout {
    minor: 11,
    thread_frame: 56,
    cframe_frame: Some(8),
    thread_id: 152,
    frame_previous: 48,
    frame_position: 56,
    position: Position::Pointer { bytecode: 184 },
    frame_locals: 72,
    code_file: 112,
    code_name: 120,
    code_first_line: 72,
    code_line_table: 136,
    collector: Some(648),
    ..V10
};
const V12: Layout = Layout {
    minor: 12,
    cframe_frame: Some(0),
    thread_id: 136,
    thread_status: Some(24),
    frame_previous: 8,
    frame_code: 0,
    position: Position::Pointer { bytecode: 192 },
    frame_owner: Some(70),
    code_first_line: 68,
    text_headers: [40, 56],
    collector: Some(112),
    ..V11
};
const V13: Layout = Layout {
    minor: 13,
    thread_frame: 72,
    cframe_frame: None,
    thread_id: 152,
    thread_status: Some(32),
    position: Position::Pointer { bytecode: 200 },
    collector: None,
    ..V12
};
const V14: Layout =
    Layout { minor: 14, position: Position::Pointer { bytecode: 208 }, frame_owner: Some(74), frame_locals: 80, ..V13 };

/// Indices of words in `_Py_DebugOffsets`, with which `_PyRuntime` begins from 3.13.
pub struct DebugOffsets {
    /// Each with what it has to hold.
    pub checked: [(usize, usize); 7],
    /// The two add up to the offset of the flag of a collection, in the interpreter's state.
    pub collecting: [usize; 2],
}

impl Layout {
    pub fn of(minor: u32) -> Option<Layout> {
        [V9, V10, V11, V12, V13, V14].into_iter().find(|own| own.minor == minor)
    }

    pub fn debug_offsets(&self) -> Option<DebugOffsets> {
        let (indices, collecting) = match self.minor {
            13 => ([23, 29, 31, 33, 35, 38, 43], [10, 72]),
            14 => ([26, 32, 34, 36, 40, 43, 48], [11, 82]),
            _ => return None,
        };
        let Position::Pointer { bytecode } = self.position else { return None };
        let &Layout { thread_frame, frame_previous, frame_position, code_file, code_line_table, .. } = self;
        let ours =
            [thread_frame, frame_previous, frame_position, self.frame_owner?, code_file, code_line_table, bytecode];
        Some(DebugOffsets { checked: std::array::from_fn(|at| (indices[at], ours[at])), collecting })
    }
}

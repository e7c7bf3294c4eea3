//! The layouts of payloads, as programs register them. Only the fields that gpu-prof has a use for are kept.

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use gpu_prof_core::{Fact, Host, Problem, ProblemKind};
use gpu_prof_system::guest::guarded;

use super::text::{Domain, Text, key};
use crate::ffi::current::in_session;

/// Later ones are given an id and forgotten.
const MOST_SCHEMAS: usize = 1024;
const FIRST_DYNAMIC_ID: u64 = 1 << 32;

/// They are never changed or freed, so they need no lock and still mean the same in a forked child.
static SCHEMAS: [AtomicPtr<Schema>; MOST_SCHEMAS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; MOST_SCHEMAS];
static REGISTERED: AtomicUsize = AtomicUsize::new(0);

/// Fields are given by their offsets.
#[derive(Default)]
pub struct Schema {
    domain: u64,
    id: u64,
    pub name: Box<[u8]>,
    /// 0 where it was not told.
    pub bytes: usize,
    pub message: Option<(usize, Message)>,
    pub numbers: Vec<Number>,
}

/// A field of four or eight bytes.
pub struct Number {
    pub name: Box<[u8]>,
    pub offset: usize,
    pub bytes: usize,
    /// It is the handle of a registered string.
    pub is_text: bool,
}

#[derive(Clone, Copy)]
pub enum Message {
    Pointer,
    Registered,
    /// In the payload itself, and no longer than this.
    Embedded(usize),
}

/// `nvtxPayloadSchemaAttr_t`, as far as every version has it.
#[repr(C)]
pub struct Description {
    given: u64,
    name: *const c_char,
    _kind_and_flags: [u64; 2],
    fields: *const Field,
    field_count: usize,
    bytes: usize,
    alignment: usize,
    id: u64,
}

/// `nvtxPayloadSchemaEntry_t`
#[repr(C)]
struct Field {
    flags: u64,
    kind: u64,
    name: *const c_char,
    _description: *const c_char,
    length: u64,
    offset: u64,
    _unused: [*const c_void; 2],
}

/// Bits of [`Description::given`].
const HAS_NAME: u64 = 1 << 1;
const HAS_FIELDS: u64 = 1 << 4;
const HAS_FIELD_COUNT: u64 = 1 << 5;
const HAS_BYTES: u64 = 1 << 6;
const HAS_ALIGNMENT: u64 = 1 << 7;
const HAS_ID: u64 = 1 << 8;

/// Bits of [`Field::flags`].
const IS_POINTER: u64 = 1 << 1;
const IS_ELSEWHERE: u64 = 3 << 2;
const ARRAY_KIND: u64 = 7 << 4;
const FIXED_SIZE: u64 = 1 << 4;
const ZERO_TERMINATED: u64 = 2 << 4;
const EVENT_ROLE: u64 = 3 << 10;
const IS_MESSAGE: u64 = 1 << 10;

impl Field {
    fn message(&self) -> Option<Message> {
        match (self.kind, self.flags & (IS_POINTER | IS_ELSEWHERE | ARRAY_KIND), self.length as usize) {
            (80, 0, _) => Some(Message::Registered),
            (75 | 76, 0 | IS_POINTER, 0) => Some(Message::Pointer),
            (75 | 76, 0 | FIXED_SIZE, length) => Some(Message::Embedded(length)),
            (75 | 76, ZERO_TERMINATED, 0) => Some(Message::Embedded(usize::MAX)),
            _ => None,
        }
    }

    /// Its size and its alignment, where its type tells them.
    fn layout(&self) -> Option<(usize, usize)> {
        let bytes = match (self.message(), self.kind) {
            (Some(Message::Embedded(length)), _) => return Some((length, 1)),
            (Some(_), _) => 8,
            _ if self.flags & (IS_POINTER | IS_ELSEWHERE | ARRAY_KIND) != 0 => return None,
            (_, 1 | 2 | 11 | 12 | 32) => 1,
            (_, 3 | 4 | 13 | 14) => 2,
            (_, 5 | 6 | 15 | 16 | 19 | 43 | 68 | 69 | 71 | 73) => 4,
            (_, 7..=10 | 17 | 18 | 20 | 22 | 23 | 44 | 70 | 72 | 74) => 8,
            _ => return None,
        };
        Some((bytes, bytes))
    }
}

impl Schema {
    pub fn find(domain: Domain, id: u64) -> Option<&'static Schema> {
        let known = SCHEMAS.iter().take(REGISTERED.load(Acquire));
        // SAFETY: each is null, or was leaked by `register`.
        known
            .filter_map(|slot| unsafe { slot.load(Acquire).as_ref() })
            .find(|own| (own.domain, own.id) == (key(domain), id))
    }

    /// # Safety
    /// `description` must be valid as NVTX's headers describe it.
    unsafe fn note_fields(&mut self, description: &Description) {
        let has = |bit: u64| description.given & bit != 0;
        let packing = if has(HAS_ALIGNMENT) && description.alignment > 0 { description.alignment } else { usize::MAX };
        let count =
            if has(HAS_FIELD_COUNT) && description.field_count > 0 { description.field_count } else { usize::MAX };
        let places = (0..count).take_while(|_| has(HAS_FIELDS) && !description.fields.is_null());
        // SAFETY: there are that many, or else the last has the kind 0.
        let fields = places.map(|at| unsafe { &*description.fields.add(at) }).take_while(|own| own.kind != 0);
        // Without an offset of its own, a field follows the one before. XLA gives each one, and lists the first in the middle.
        let has_all_offsets = fields.clone().filter(|own| own.offset == 0).count() == 1;
        let mut end = Some(0usize);
        for field in fields {
            let (layout, given) =
                (field.layout(), Some(field.offset as usize).filter(|&own| own > 0 || has_all_offsets));
            let offset = given.or_else(|| end?.checked_next_multiple_of(layout?.1.min(packing)));
            end = offset.zip(layout).and_then(|(offset, (bytes, _))| offset.checked_add(bytes));
            if field.flags & EVENT_ROLE == IS_MESSAGE {
                self.message = offset.zip(field.message());
            } else if let Some((offset, (bytes @ (4 | 8), _))) = offset.zip(layout) {
                let is_text = matches!(field.message(), Some(Message::Registered));
                // SAFETY: as the caller says.
                self.numbers.push(Number { name: unsafe { c_char::read(field.name) }.into(), offset, bytes, is_text });
            }
        }
    }
}

pub unsafe extern "C" fn register(domain: Domain, description: Option<&Description>) -> u64 {
    let register = || {
        let (description, number) = (description?, REGISTERED.fetch_add(1, AcqRel));
        let has = |bit: u64| description.given & bit != 0;
        let id = if has(HAS_ID) && description.id != 0 { description.id } else { FIRST_DYNAMIC_ID + number as u64 };
        if let Some(slot) = SCHEMAS.get(number) {
            let bytes = if has(HAS_BYTES) { description.bytes } else { 0 };
            let mut schema = Schema { domain: key(domain), id, bytes, ..Schema::default() };
            // SAFETY: the pointers are the program's, and are as valid as NVTX's headers require.
            unsafe {
                schema.name = c_char::read(if has(HAS_NAME) { description.name } else { std::ptr::null() }).into();
                schema.note_fields(description);
            }
            slot.swap(Box::into_raw(Box::new(schema)), AcqRel);
        } else if number == MOST_SCHEMAS {
            let cause =
                format!("Only the first {MOST_SCHEMAS} NVTX schemas are read, so some ranges may lack their names");
            in_session(|session, _, _| session.report(Fact::Problem(Problem::new(ProblemKind::Other, cause, ""))));
        }
        Some(id)
    };
    guarded(register).unwrap_or(0)
}

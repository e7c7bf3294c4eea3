//! Reads NVTX's payloads: the names of ranges, and the arguments that a library attaches.

use std::borrow::Cow;
use std::ffi::c_char;

use super::schemas::{Message, Schema};
use super::text::{Domain, Handle, Payloads, Text};
use crate::source::Payload;

fn field<const BYTES: usize>(data: &[u8], offset: Option<usize>) -> Option<[u8; BYTES]> {
    data.get(offset?..)?.first_chunk().copied()
}

/// The payloads of one call.
pub struct Event(Domain, Payloads);

impl Event {
    /// # Safety
    /// `payloads` must be valid as NVTX's headers describe them, for as long as the event is used.
    #[inline]
    pub unsafe fn new(domain: Domain, payloads: Payloads) -> Event {
        Event(domain, payloads)
    }

    /// The bytes of those whose schema is known.
    fn known(&self) -> impl Iterator<Item = (&'static Schema, &[u8])> {
        let &Event(domain, Payloads { first, count }) = self;
        (0..count).take_while(move |_| !first.is_null()).filter_map(move |at| {
            // SAFETY: as the caller of `new` says.
            let payload = unsafe { &*first.add(at) };
            let schema = Schema::find(domain, payload.schema).filter(|_| !payload.data.is_null())?;
            // The highest size leaves it to the schema.
            let bytes = if payload.bytes > isize::MAX as usize { schema.bytes } else { payload.bytes };
            // SAFETY: as the caller of `new` says.
            Some((schema, unsafe { std::slice::from_raw_parts(payload.data, bytes) }))
        })
    }
}

impl Payload for Event {
    fn number(&self, name: &str) -> Option<u64> {
        let (schema, data) = self.known().next()?;
        match schema.numbers.iter().find(|own| *own.name == *name.as_bytes())? {
            own if own.bytes == 8 => field(data, Some(own.offset)).map(u64::from_ne_bytes),
            own => field(data, Some(own.offset)).map(u32::from_ne_bytes).map(u64::from),
        }
    }

    fn text(&self, name: &str) -> Option<&'static [u8]> {
        let (schema, data) = self.known().next()?;
        let own = schema.numbers.iter().find(|own| own.is_text && *own.name == *name.as_bytes())?;
        let handle = field(data, Some(own.offset)).map(usize::from_ne_bytes)? as *const Handle;
        // SAFETY: the schema says that it is null or one of our handles, which are never freed.
        Some(&unsafe { handle.as_ref() }?.text)
    }
}

impl Text for Event {
    /// Its message, or else the name of its first schema.
    unsafe fn read<'a>(pointer: *const Self) -> Cow<'a, [u8]> {
        let message = |(schema, data): (&Schema, &'a [u8])| {
            let (offset, form) = schema.message?;
            let address = || field(data, Some(offset)).map(usize::from_ne_bytes);
            // SAFETY: as the caller says, the schema tells what an address points to.
            unsafe {
                match form {
                    Message::Pointer => Some(c_char::read(address()? as *const c_char)),
                    Message::Registered => Some(Cow::Borrowed(&*(address()? as *const Handle).as_ref()?.text)),
                    Message::Embedded(most) => {
                        let text = data.get(offset..)?;
                        text[..most.min(text.len())].split(|&byte| byte == 0).next().map(Cow::Borrowed)
                    }
                }
            }
        };
        // SAFETY: as the caller says.
        let event: &'a Event = unsafe { &*pointer };
        let known = || event.known();
        known().find_map(message).or_else(|| Some(Cow::Borrowed(&*known().next()?.0.name))).unwrap_or_default()
    }

    unsafe fn payloads(pointer: *const Self) -> Payloads {
        // SAFETY: as the caller says.
        unsafe { (*pointer).1 }
    }
}

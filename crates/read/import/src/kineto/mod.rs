//! The Chrome JSON of PyTorch's profiler, from NVIDIA or AMD GPUs.

mod collective;
mod counters;
mod devices;
mod event;
mod header;
mod memory;
mod processes;
mod python;
mod python_paths;
mod spellings;
mod transfer;
mod translate;

use std::io::Read;

use event::Event;
use header::Header;
use translate::Translator;

use crate::ImportError;
use crate::builder::Builder;
use crate::decimal::decimal;
use crate::error::Content;
use crate::json::{Scanned, Scanner, Stop};

const NO_EVENTS: &str = "it is JSON with none of the events of PyTorch's profiler";

pub fn read(stream: impl Read, builder: &mut Builder) -> Result<(), ImportError> {
    let mut scanner = Scanner::new(stream);
    let path = builder.path().to_owned();
    let mut trace =
        Trace { translator: Translator::new(builder), is_kineto: false, has_list: false, header: Header::default() };
    let ended = match scanner.peek() {
        Ok(b'{') => scanner.object(|scanner, key| trace.read_field(scanner, key)),
        Ok(b'[') => match scanner.takes(b'[').and_then(|_| scanner.peek()) {
            Ok(b'{') => trace.read_events(&mut scanner),
            Ok(_) => return Err(ImportError::no_trace(&path, Content::Other, NO_EVENTS)),
            Err(stop) => Err(stop),
        },
        Ok(_) => {
            return Err(ImportError::no_trace(&path, Content::Unknown, "its first bytes are those of no known format"));
        }
        Err(Stop::Unreadable(error)) => return Err(ImportError::ruined(&path, error)),
        Err(_) => return Err(ImportError::no_trace(&path, Content::Hidden, "it is empty")),
    };
    let is_whole = ended.is_ok();
    let fault = scanner.fault(ended);

    let Trace { translator, is_kineto, has_list, header } = trace;
    match fault {
        _ if translator.has_events() => {}
        Some(fault) if is_kineto => return Err(ImportError::ruined(&path, fault)),
        Some(_) if !is_whole => {
            let why = "it begins like JSON, but is cut or garbled before any event";
            return Err(ImportError::no_trace(&path, if has_list { Content::Trace } else { Content::Unknown }, why));
        }
        None if is_kineto => {}
        _ => {
            return Err(ImportError::no_trace(
                &path,
                if has_list { Content::Trace } else { Content::Other },
                NO_EVENTS,
            ));
        }
    }
    translator.finish(&header);
    scanner.garbling().iter().chain(&fault).for_each(|fault| builder.damaged(fault));
    Ok(())
}

struct Trace<'a> {
    translator: Translator<'a>,
    /// It has a field that other writers of Chrome's format do not.
    is_kineto: bool,
    /// It has `traceEvents`, as all of them do.
    has_list: bool,
    header: Header,
}

impl Trace<'_> {
    fn read_field(&mut self, scanner: &mut Scanner<impl Read>, key: &[u8]) -> Scanned {
        self.is_kineto |=
            matches!(key, b"deviceProperties" | b"distributedInfo" | b"baseTimeNanoseconds" | b"traceName");
        match key {
            b"traceEvents" => {
                self.has_list = true;
                if scanner.takes(b'[')? { self.read_events(scanner) } else { scanner.skip() }
            }
            b"baseTimeNanoseconds" => scanner.scalar().map(|text| self.header.base = decimal(text, 0).unwrap_or(0)),
            b"deviceProperties" => self.header.devices.read(scanner),
            b"hip_runtime_version" => scanner.skip().map(|()| self.header.devices.is_hip = true),
            b"roctracer_version" => scanner.skip().map(|()| self.header.devices.is_roctracer = true),
            b"distributedInfo" => scanner.object(|scanner, key| match key {
                b"rank" => scanner.number().map(|rank| self.header.rank = rank),
                b"world_size" => scanner.number().map(|size| self.header.world_size = size),
                _ => scanner.skip(),
            }),
            _ => scanner.skip(),
        }
    }

    /// From just inside their array.
    fn read_events(&mut self, scanner: &mut Scanner<impl Read>) -> Scanned {
        let mut event = Event::default();
        while scanner.has_more(b']')? {
            match event.read(scanner) {
                Ok(()) => self.translator.add(&event),
                Err(Stop::Malformed(offset)) => scanner.find_next_object(offset)?,
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }
}

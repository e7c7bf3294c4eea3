//! The Chrome JSON of PyTorch's profiler, from NVIDIA or AMD GPUs. A file is one process.

mod collective;
mod event;
mod translate;

use std::io::Read;

use event::Event;
use gpu_prof_core::{Device, Nanos, limits};
use translate::Translator;

use crate::ImportError;
use crate::builder::Builder;
use crate::decimal::decimal;
use crate::json::{Scanned, Scanner, Stop};

pub fn read(stream: impl Read, builder: &mut Builder) -> Result<(), ImportError> {
    let mut scanner = Scanner::new(stream);
    let path = builder.path().to_owned();
    let mut trace = Trace { translator: Translator::new(builder), is_kineto: false, base: 0 };
    let ended = match scanner.peek() {
        Ok(b'{') => scanner.object(|scanner, key| trace.read_field(scanner, key)),
        Ok(b'[') => trace.read_events(&mut scanner),
        Ok(_) => return Err(ImportError::no_trace(&path, "its first bytes are those of no known format")),
        Err(Stop::Unreadable(error)) => return Err(ImportError::ruined(&path, error)),
        Err(_) => return Err(ImportError::no_trace(&path, "it is empty")),
    };
    let fault = scanner.fault(ended);

    let Trace { translator, is_kineto, base } = trace;
    match fault {
        _ if translator.has_events() => {}
        Some(fault) if is_kineto => return Err(ImportError::ruined(&path, fault)),
        Some(_) => {
            return Err(ImportError::no_trace(&path, "it begins like JSON, but is cut or garbled before any event"));
        }
        None if is_kineto => {}
        None => return Err(ImportError::no_trace(&path, "it is JSON with none of the events of PyTorch's profiler")),
    }
    translator.finish(base);
    scanner.garbling().iter().chain(&fault).for_each(|fault| builder.damaged(fault));
    Ok(())
}

struct Trace<'a> {
    translator: Translator<'a>,
    /// It has a field that other writers of Chrome's format do not.
    is_kineto: bool,
    /// What the events' times count from. It often comes after them.
    base: Nanos,
}

impl Trace<'_> {
    fn read_field(&mut self, scanner: &mut Scanner<impl Read>, key: &[u8]) -> Scanned {
        self.is_kineto |=
            matches!(key, b"deviceProperties" | b"distributedInfo" | b"baseTimeNanoseconds" | b"traceName");
        match key {
            b"traceEvents" => self.read_events(scanner),
            b"baseTimeNanoseconds" => scanner.scalar().map(|text| self.base = decimal(text, 0).unwrap_or(0)),
            b"deviceProperties" => {
                let devices = &mut self.translator.process().devices;
                // One past the limit is enough to have the trace refused.
                scanner.array(|scanner| {
                    device(scanner).map(|own| devices.extend((devices.len() <= limits::DEVICES).then_some(own)))
                })
            }
            b"distributedInfo" => scanner.object(|scanner, key| {
                let number = decimal(scanner.scalar()?, 0);
                if key == b"rank" {
                    self.translator.process().rank = number.and_then(|rank| rank.try_into().ok());
                }
                Ok(())
            }),
            _ => scanner.skip(),
        }
    }

    fn read_events(&mut self, scanner: &mut Scanner<impl Read>) -> Scanned {
        if !scanner.takes(b'[')? {
            return scanner.skip();
        }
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

fn device(scanner: &mut Scanner<impl Read>) -> Scanned<Device> {
    let (mut device, mut capability, mut most_threads) = (Device::default(), [0; 2], 0);
    scanner.object(|scanner, key| {
        let text = scanner.scalar()?;
        let wide = decimal(text, 0).unwrap_or(0);
        let number = wide as u32;
        match key {
            b"id" => device.id = number,
            b"name" => device.name = String::from_utf8_lossy(text).into_owned(),
            b"totalGlobalMem" => device.memory_bytes = wide as u64,
            b"computeMajor" => capability[0] = number,
            b"computeMinor" => capability[1] = number,
            b"numSms" => device.multiprocessors = number,
            b"warpSize" => device.threads_per_warp = number,
            b"maxThreadsPerBlock" => device.max_threads_per_block = number,
            b"maxThreadsPerMultiprocessor" => most_threads = number,
            b"regsPerMultiprocessor" => device.registers_per_multiprocessor = number,
            b"sharedMemPerMultiprocessor" | b"maxSharedMemoryPerMultiProcessor" => {
                device.shared_bytes_per_multiprocessor = number
            }
            _ => {}
        }
        Ok(())
    })?;
    device.max_warps_per_multiprocessor = most_threads.checked_div(device.threads_per_warp).unwrap_or(0);
    // Only NVIDIA's have this field, and AMD's two numbers do not tell its architecture.
    if device.registers_per_multiprocessor > 0 && device.threads_per_warp == 32 {
        device.architecture = format!("sm_{}{}", capability[0], capability[1]);
    }
    Ok(device)
}

//! XLA's ranges, as JAX makes them. One for an HLO instruction becomes an operator, one for a module gets the module's name, and
//! those of the compiler, which are thousands, become one.

mod operation;

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use gpu_prof_core::{Marker, RangeStyle};
use gpu_prof_recording::Entry;
use gpu_prof_system::guest::lock;
pub use operation::Operation;
use operation::{Description, attribute};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::source::{Claim, Payload, Source, XLA_DOMAINS};

/// They are never freed, and neither is the far longer text that XLA registers for each. Later ones stay plain ranges.
const MOST_OPERATIONS: usize = 1 << 18;
const MOST_OPEN: usize = 1024;

#[derive(Clone, Copy)]
enum Open {
    Compiling,
    /// With a hash of its whole title, which has its id.
    Module(&'static Operation, u64),
    /// With whether a node has been made in it.
    Operation(&'static Operation, bool),
}

thread_local! {
    // With no destructor, because programs pop ranges from their own destructors, which may run after ours would.
    static OPEN: ManuallyDrop<RefCell<Vec<(u64, Open)>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn with_open<T>(action: impl FnOnce(&mut Vec<(u64, Open)>) -> T) -> T {
    OPEN.with(|open| action(&mut open.borrow_mut()))
}

/// The one that this thread is in.
#[inline]
pub fn operation() -> Option<&'static Operation> {
    with_open(|open| if let (_, Open::Operation(own, _)) = *open.last()? { Some(own) } else { None })
}

/// The same, with whether this is its first node.
pub fn take_for_node() -> Option<(&'static Operation, bool)> {
    with_open(|open| match open.last_mut()? {
        (_, Open::Operation(own, has_node)) => Some((*own, !std::mem::replace(has_node, true))),
        _ => None,
    })
}

/// For the range that has just begun.
pub fn is_operation(id: u64) -> bool {
    with_open(|open| matches!(open.last(), Some(&(own, Open::Operation(..))) if own == id))
}

/// The compiler times its candidates on other threads too, each as a module that is named for an instruction.
fn is_candidate(title: &str) -> bool {
    let module = attribute(title, "hlo_module").unwrap_or_default();
    !module.starts_with("jit_") && ["fusion", "custom-call", "cublas", "cudnn"].iter().any(|sign| module.contains(sign))
}

/// By a hash of their titles.
#[derive(Default)]
pub struct Xla(Mutex<FxHashMap<u64, &'static Operation>>);

impl Xla {
    fn known(&self, key: u64, make: impl FnOnce() -> Operation) -> Option<&'static Operation> {
        let mut known = lock(&self.0);
        let has_room = known.len() < MOST_OPERATIONS || known.contains_key(&key);
        has_room.then(|| *known.entry(key).or_insert_with(|| Box::leak(Box::new(make()))))
    }
}

impl Source for Xla {
    #[inline]
    fn claim_range<'a>(
        &self,
        id: u64,
        style: RangeStyle,
        marker: Marker<'a>,
        payload: &dyn Payload,
    ) -> Option<Claim<'a>> {
        if style != RangeStyle::PushPop || !XLA_DOMAINS.contains(&marker.domain) {
            return None;
        }
        let (title, text) = (marker.name, String::from_utf8_lossy);
        let range = |name| Claim::Recorded(Entry::Begin { id, style, marker: Marker { name, ..marker } });
        with_open(|open| {
            let is_compiling = open.iter().any(|own| matches!(own.1, Open::Compiling));
            let (own, claim) = match title {
                _ if open.len() == MOST_OPEN => return None,
                // With the candidates that it times.
                _ if is_compiling => return Some(Claim::LeftOut),
                _ if title.starts_with(b"XlaModule:") && !is_candidate(&text(title)) => {
                    let key = FxBuildHasher.hash_one(title);
                    let name = || attribute(&text(title), "hlo_module").unwrap_or("module").to_owned();
                    let module = self.known(key, || Operation { name: name(), frames: String::new() })?;
                    (Open::Module(module, key), range(module.name.as_bytes()))
                }
                _ if title.starts_with(b"Thunk:") => {
                    let mut modules = open.iter().rev().filter_map(|own| match own.1 {
                        Open::Module(module, key) => Some((&*module.name, key)),
                        _ => None,
                    });
                    let (module, key) = modules.next().unwrap_or_default();
                    let read = || {
                        let [hlo, called, locations] = ["HLO", "Called HLO", "Source locations"]
                            .map(|field| text(payload.text(field).unwrap_or_default()));
                        Operation::of(&Description {
                            module,
                            title: &text(title),
                            hlo: &hlo,
                            called: &called,
                            locations: &locations,
                        })
                    };
                    let own = self.known(FxBuildHasher.hash_one((key, title)), read)?;
                    let marker = Marker { name: own.name.as_bytes(), domain: b"", ..marker };
                    (Open::Operation(own, false), Claim::Recorded(Entry::Operator { id, marker }))
                }
                _ if title.starts_with(b"Xla") => (Open::Compiling, range(b"XlaCompile")),
                _ => return None,
            };
            open.push((id, own));
            Some(claim)
        })
    }

    #[inline]
    fn range_ends(&self, id: u64) {
        with_open(|open| {
            if open.pop_if(|own| own.0 == id).is_some() && open.is_empty() {
                open.shrink_to_fit();
            }
        });
    }
}

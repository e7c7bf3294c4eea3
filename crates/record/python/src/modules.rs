//! The paths of PyTorch's `nn.Module`s. They are read from the modules' own attributes, since a hook or a wrapper would
//! change what `torch.compile` makes of a model.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::ffi::memory::{Memory, Own, Snapshot};
use crate::layout::OBJECT_TYPE;
use crate::{Code, Frames, Interpreter, objects};

/// Of one model, and of all.
const MOST_MODULES: usize = 1 << 17;
const DICTIONARY_VERSION: usize = 24;

/// An instance. Its class helps to tell it from an earlier one at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    address: usize,
    class: usize,
}

impl Code {
    /// Its first local is then the module. That of `_call_impl` is in a cell.
    pub fn calls_a_module(&self) -> bool {
        self.name == "_wrapped_call_impl" && self.file.ends_with("torch/nn/modules/module.py")
    }
}

impl Interpreter {
    /// For the index of a frame whose code [calls a module](Code::calls_a_module).
    #[inline]
    pub fn module_at(&self, frames: &Frames, index: usize) -> Option<Module> {
        let address = self.first_local(frames, index)?;
        Some(Module { address, class: Own.word(address, OBJECT_TYPE)? })
    }

    /// Other threads may change them meanwhile, so they are read with care.
    fn children_of(&self, module: usize) -> Option<Children> {
        let memory = Snapshot::default();
        let named = |(key, value)| Some((objects::text(&memory, &self.layout, key)?, value));
        let mut attributes =
            self.items_of(&memory, self.attributes_of(&memory, module)?)?.into_iter().filter_map(named);
        let (_, children) = attributes.find(|(name, _)| name == "_modules")?;
        let list = self.items_of(&memory, children)?.into_iter().filter_map(named).collect();
        Some(Children { list, version: memory.word(children, DICTIONARY_VERSION)? })
    }
}

#[derive(Default, PartialEq, Eq)]
struct Children {
    list: Vec<(String, usize)>,
    /// Up to 3.13, no two dictionaries ever have the same.
    version: usize,
}

struct Model {
    children: Option<Children>,
    paths: FxHashMap<usize, String>,
}

/// For each model that has been met, the path of each module in it.
#[derive(Default)]
pub struct ModulePaths {
    models: FxHashMap<Module, Model>,
    count: usize,
}

impl ModulePaths {
    /// Those of modules that have called each other, the outermost first. A path begins with the class of the outermost module
    /// that holds it, as in `Net.layers.0`.
    pub fn of(&mut self, python: &Interpreter, nested: &[Module]) -> Vec<String> {
        let mut models = Vec::new();
        let path = |&module: &Module| {
            let known = models.iter().find_map(|&model| self.within(python, model, module));
            known.unwrap_or_else(|| {
                models.push(module);
                self.within(python, module, module).unwrap_or_default()
            })
        };
        nested.iter().map(path).collect()
    }

    /// Forgets all if `model` has changed, or is a new one at an old address. Returns whether it did.
    pub fn forget_if_changed(&mut self, python: &Interpreter, model: Module) -> bool {
        let has_changed =
            self.models.get(&model).is_some_and(|known| known.children != python.children_of(model.address));
        let forgets = has_changed || self.count > MOST_MODULES;
        if forgets {
            *self = ModulePaths::default();
        }
        forgets
    }

    fn within(&mut self, python: &Interpreter, model: Module, module: Module) -> Option<String> {
        let read = || {
            let (mut paths, mut waiting) = (FxHashMap::default(), VecDeque::new());
            waiting.extend(objects::type_name(&Snapshot::default(), model.address).map(|class| (class, model.address)));
            // A module that is in two places has the shorter path.
            while let Some((path, address)) = waiting.pop_front().filter(|_| paths.len() + waiting.len() < MOST_MODULES)
            {
                paths.entry(address).or_insert_with(|| {
                    let children = python.children_of(address).unwrap_or_default().list.into_iter();
                    waiting.extend(children.map(|(name, child)| (format!("{path}.{name}"), child)));
                    path
                });
            }
            self.count += paths.len();
            Model { children: python.children_of(model.address), paths }
        };
        self.models.entry(model).or_insert_with(read).paths.get(&module.address).cloned()
    }
}

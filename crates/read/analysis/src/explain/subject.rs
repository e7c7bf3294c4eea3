//! What many pieces of a device's work have in common.

use std::hash::{Hash, Hasher};

use gpu_prof_core::{
    Batch, CopyKind, Fields, GpuWork, GraphNode, Kernel, Kinds, Memcpy, MemoryKind, NameForm, NameId, Run,
};

use crate::naming::{self, Name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// With no times or place.
    Kernel(Kernel),
    Communication(NameId),
    Copy(Transfer),
    Memset,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Transfer {
    pub bytes: Option<u64>,
    pub is_pageable: bool,
    pub kind: CopyKind,
}

impl Transfer {
    pub fn is_to_host(self) -> bool {
        self.kind == CopyKind::DeviceToHost
    }
}

/// One word that nearly tells it, since it is looked up for each piece of work.
impl Hash for Subject {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Subject::Kernel(Kernel { name, grid: [x, y, z], dynamic_shared_bytes, .. }) => {
                let size = x ^ y.rotate_left(11) ^ z.rotate_left(22) ^ dynamic_shared_bytes.unwrap_or(0).rotate_left(7);
                u64::from(name.0) << 32 | u64::from(size)
            }
            Subject::Communication(name) => name.0.into(),
            Subject::Copy(transfer) => transfer.bytes.unwrap_or(0),
            Subject::Memset => 0,
        });
    }
}

impl Subject {
    pub fn kernel(&self) -> Option<&Kernel> {
        if let Subject::Kernel(kernel) = self { Some(kernel) } else { None }
    }

    pub fn kernel_name(&self) -> Option<NameId> {
        if let Subject::Communication(name) = *self { Some(name) } else { self.kernel().map(|kernel| kernel.name) }
    }

    pub fn name(&self) -> Name {
        self.kernel_name()
            .map_or(Name::Transfer(self.transfer().map(|copy| copy.kind)), |name| Name::Kernel(name, None))
    }

    pub fn full_name(&self, run: &Run) -> String {
        match self.kernel_name() {
            Some(name) => run.names.kernel(name, NameForm::Demangled).into_owned(),
            None => naming::transfer(self.transfer().map(|copy| copy.kind)),
        }
    }

    pub fn transfer(&self) -> Option<Transfer> {
        if let Subject::Copy(transfer) = *self { Some(transfer) } else { None }
    }

    /// What [`Self::each_in`] looks at.
    pub fn fields() -> Fields {
        let of_kernels =
            ["name", "grid", "block", "registers_per_thread", "static_shared_bytes", "dynamic_shared_bytes"];
        Fields::named(Kinds::KERNELS, &of_kernels)
            .and(Fields::named(Kinds::TRANSFERS, &["bytes", "kind", "source", "destination"]))
    }

    /// No kernel is told to be communication yet.
    #[inline]
    pub fn each_in(batch: &Batch, mut each: impl FnMut(&GpuWork, Subject)) {
        for own in &batch.kernels {
            each(
                &own.work,
                Subject::Kernel(Kernel {
                    work: GpuWork::default(),
                    local_bytes_per_thread: None,
                    ..own.as_node(GraphNode::default())
                }),
            );
        }
        batch.copies.iter().for_each(|own| each(&own.work, Subject::of_copy(own)));
        batch.memsets.iter().for_each(|own| each(&own.work, Subject::Memset));
    }

    fn of_copy(copy: &Memcpy) -> Subject {
        let is_pageable = [copy.source, copy.destination].contains(&MemoryKind::Pageable);
        Subject::Copy(Transfer { bytes: copy.bytes, is_pageable, kind: copy.kind })
    }
}

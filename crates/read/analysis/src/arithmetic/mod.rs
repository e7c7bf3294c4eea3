//! How near an operator comes to the GPU's limit, from its shapes and the names of its kernels.

mod data_type;
mod formulas;
mod peaks;

pub use data_type::DataType;
pub use formulas::{Formula, follows_convolutions};
use formulas::{Shape, is_output, shapes};
use gpu_prof_core::{NameForm, NameId, Run};
use gpu_prof_strings::kernel_class::KernelClass;
use itertools::Itertools;
use peaks::Peaks;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::naming::Name;

/// In lower case: the kernels that prepare or finish a convolution or a product.
const HELPERS: [&str; 9] =
    ["reduce", "nchwtonhwc", "nhwctonchw", "init_device", "transform", "padding", "workspace", "data", "output"];

/// That of one call, and then of several.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub flop: f64,
    /// These need the type.
    pub bytes: Option<f64>,
    pub of_type: Option<DataType>,
    /// What the arithmetic, and the memory, would take at their peaks.
    pub compute_seconds: Option<f64>,
    pub memory_seconds: Option<f64>,
    pub is_elementwise: bool,
    pub is_attention: bool,
}

impl Estimate {
    pub fn times(self, calls: u64) -> Estimate {
        let [bytes, compute_seconds, memory_seconds] =
            [self.bytes, self.compute_seconds, self.memory_seconds].map(|own| Some(own? * calls as f64));
        Estimate { flop: self.flop * calls as f64, bytes, compute_seconds, memory_seconds, ..self }
    }

    pub fn and(self, other: Estimate) -> Estimate {
        let sum = |of: fn(&Estimate) -> Option<f64>| Some(of(&self)? + of(&other)?);
        Estimate {
            flop: self.flop + other.flop,
            bytes: sum(|own| own.bytes),
            of_type: self.of_type.filter(|_| self.of_type == other.of_type),
            compute_seconds: sum(|own| own.compute_seconds),
            memory_seconds: sum(|own| own.memory_seconds),
            ..self
        }
    }
}

/// The calls of an operator with the same shapes that launched work themselves.
pub struct Calls<'a> {
    pub name: NameId,
    pub shapes: NameId,
    pub count: u64,
    /// Each with its time and its count.
    pub work: &'a FxHashMap<Name, (u128, u64)>,
}

pub struct Arithmetic<'a> {
    run: &'a Run,
    peaks: Peaks,
    /// By the input and the weight of a convolution, what it may have given: as its backward pass tells, and then as what follows it does.
    outputs: FxHashMap<[Shape; 2], [FxHashSet<Shape>; 2]>,
}

impl<'a> Arithmetic<'a> {
    /// `followers` pairs the shapes of a convolution with those of an operator after it. Peaks are known only if all `devices` are alike.
    pub fn new<'b>(
        run: &'a Run,
        devices: impl Iterator<Item = Option<&'b gpu_prof_core::Device>>,
        operators: impl Iterator<Item = (NameId, NameId)>,
        followers: impl Iterator<Item = [NameId; 2]>,
    ) -> Self {
        let device = devices.unique_by(|own| own.map(|own| &own.name)).exactly_one().ok().flatten();
        let mut own =
            Arithmetic { run, peaks: device.map(Peaks::of).unwrap_or_default(), outputs: FxHashMap::default() };
        let parsed = |id| shapes(run.names.get(id)).unwrap_or_default();
        for (_, id) in operators.filter(|own| Formula::of(run.names.get(own.0)) == Some(Formula::ConvolutionBackward)) {
            parsed(id).split_first().into_iter().for_each(|(output, inputs)| own.add_output(inputs, output, 0));
        }
        followers.for_each(|[id, next]| {
            parsed(next).first().into_iter().for_each(|output| own.add_output(&parsed(id), output, 1))
        });
        own
    }

    fn add_output(&mut self, inputs: &[Shape], output: &Shape, source: usize) {
        if is_output(inputs, output) {
            self.outputs.entry([inputs[0].clone(), inputs[1].clone()]).or_default()[source].insert(output.clone());
        }
    }

    fn output_of(&self, inputs: &[Shape]) -> Option<&Shape> {
        self.outputs.get(inputs.first_chunk()?)?.iter().find(|own| !own.is_empty())?.iter().exactly_one().ok()
    }

    /// For one of those calls.
    pub fn of(&self, calls: &Calls<'_>) -> Option<Estimate> {
        let names = &self.run.names;
        let (formula, inputs) = (Formula::of(names.get(calls.name))?, shapes(names.get(calls.shapes))?);
        let is_elementwise = formula.is_elementwise();
        let mut kernels = Vec::new();
        for (&name, &(time, count)) in calls.work {
            match name {
                Name::Kernel(id, _) if is_elementwise || self.is_main(id) => {
                    kernels.push((names.kernel(id, NameForm::Demangled), time, count))
                }
                // A copy between devices, or from the host, has another limit.
                _ if is_elementwise => return None,
                _ => {}
            }
        }
        let (longest, ..) = kernels.iter().max_by_key(|own| (own.1, &own.0))?;
        let of_type = match is_elementwise {
            true => kernels.iter().map(|own| DataType::of_elementwise(&own.0)).all_equal_value().ok().flatten(),
            false => DataType::of_product(longest),
        };
        // Each gradient that it is asked for has a kernel of its own.
        let passes = match formula {
            Formula::ConvolutionBackward
                if !["wgrad", "dgrad"].iter().any(|sign| kernels.iter().all(|own| own.0.contains(sign))) =>
            {
                (kernels.iter().map(|own| own.2).sum::<u64>() as f64 / calls.count.max(1) as f64).clamp(1.0, 2.0)
            }
            _ => 1.0,
        };
        let [flop, elements] = formula.count(&inputs, self.output_of(&inputs))?.map(|own| own * passes);
        let bytes = of_type.map(|own| elements * own.bytes());
        // Elementwise kernels compute in floats, and not on the matrix units.
        let unit = of_type.map(|own| if is_elementwise && own == DataType::Half { DataType::Fp32 } else { own });
        let compute_seconds = unit.and_then(|own| Some(flop / self.peaks.flop_per_second(own)?));
        let memory_seconds = bytes.zip(self.peaks.bytes_per_second).map(|(bytes, peak)| bytes / peak);
        let is_attention = matches!(formula, Formula::Attention { .. });
        Some(Estimate { flop, bytes, of_type, compute_seconds, memory_seconds, is_elementwise, is_attention })
    }

    /// Whether the kernel does the arithmetic of a product, a convolution or attention.
    pub fn is_main(&self, kernel: NameId) -> bool {
        let (name, base) =
            (self.run.names.get(kernel), self.run.names.kernel(kernel, NameForm::Base).to_ascii_lowercase());
        let is_of_class = matches!(KernelClass::of(name), KernelClass::MatrixProducts | KernelClass::Attention);
        (is_of_class || base.contains("conv_depthwise") || base.contains("scudnn"))
            && !HELPERS.iter().any(|sign| base.contains(sign))
            // CUTLASS calls every kernel `Kernel`.
            && !name.contains("ReduceSplitK")
    }
}

//! What a model of GPU can do at most.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gpu_prof_core::Device;
use serde::Deserialize;

use super::data_type::DataType;

#[derive(Deserialize)]
struct File {
    model: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    name: String,
    peaks: BTreeMap<DataType, f64>,
    memory: f64,
}

static FILE: LazyLock<File> =
    LazyLock::new(|| toml::from_str(include_str!("../../../../../config/gpus/peaks.toml")).expect("a test reads it"));
/// A part of a GPU, or a lesser one that has its name.
const OTHER_MODELS: [&str; 3] = ["MIG", "Laptop", "D"];

#[derive(Clone, Copy, Default)]
pub struct Peaks {
    model: Option<&'static Model>,
    pub bytes_per_second: Option<f64>,
}

impl Peaks {
    pub fn of(device: &Device) -> Peaks {
        let has = |word: &str| device.name.split([' ', '-', '/']).any(|own| own.eq_ignore_ascii_case(word));
        let model =
            FILE.model.iter().find(|own| own.name.split(' ').all(has)).filter(|_| !OTHER_MODELS.into_iter().any(has));
        let told = Some(device.memory_bytes_per_second as f64).filter(|&own| own > 0.0);
        Peaks { model, bytes_per_second: told.or(model.map(|own| own.memory * 1e9)) }
    }

    pub fn flop_per_second(self, of_type: DataType) -> Option<f64> {
        Some(self.model?.peaks.get(&of_type)? * 1e12)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_has_the_peaks_of_its_own_model_or_none() {
        let half = |name: &str| {
            Peaks::of(&Device { name: name.to_owned(), ..Device::default() }).flop_per_second(DataType::Half)
        };
        let known = ["NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe", "Tesla V100-PCIE-16GB", "NVIDIA A100-SXM4-40GB"];
        assert_eq!(known.map(half), [989.5e12, 756e12, 112e12, 312e12].map(Some));
        assert_eq!(
            ["NVIDIA A10G", "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA GeForce RTX 4090 Laptop GPU", ""].map(half),
            [None; 4]
        );
        FILE.model
            .iter()
            .for_each(|own| assert_eq!(half(&own.name), Some(own.peaks[&DataType::Half] * 1e12), "{}", own.name));
    }
}

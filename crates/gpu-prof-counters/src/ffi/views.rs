//! Results and lists as C sees them. Each view owns what its pointers lead to.

use std::any::Any;
use std::ffi::{CString, c_char};

use super::abi::*;
use crate::{Counter, Kernel, Listed, Results};

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// A vector's items stay where they are when the vector moves.
#[derive(Default)]
struct Store(Vec<Box<dyn Any>>);

impl Store {
    fn keep<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.0.push(Box::new(items));
        first
    }

    fn text(&mut self, text: &str) -> *const c_char {
        self.keep(c_string(text).into_bytes_with_nul()).cast()
    }

    fn values(&mut self, values: Vec<Option<f64>>) -> *const f64 {
        self.keep(values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect())
    }

    fn counter(&mut self, counter: &Counter, kind: &str) -> gpu_prof_counter {
        gpu_prof_counter {
            name: self.text(&counter.name),
            unit: self.text(&counter.unit),
            description: self.text(&counter.description),
            kind: self.text(kind),
            available: (!counter.unavailable).into(),
        }
    }

    fn kernel(&mut self, kernel: &Kernel) -> gpu_prof_kernel {
        gpu_prof_kernel {
            name: self.text(&kernel.name),
            symbol: self.text(&kernel.symbol),
            grid: kernel.grid,
            block: kernel.block,
            launch_count: kernel.launches.len(),
            values: self.values(kernel.launches.concat()),
            means: self.values(kernel.means()),
        }
    }
}

pub struct ResultsView {
    pub results: gpu_prof_results,
    _store: Store,
}

impl ResultsView {
    pub fn of(own: &Results) -> ResultsView {
        let mut store = Store::default();
        let counters = own.counters.iter().map(|counter| store.counter(counter, "")).collect();
        let kernels = own.kernels.iter().map(|kernel| store.kernel(kernel)).collect();
        let warnings = own.warnings.iter().map(|warning| store.text(warning)).collect();
        let results = gpu_prof_results {
            counter_count: own.counters.len(),
            counters: store.keep(counters),
            kernel_count: own.kernels.len(),
            kernels: store.keep(kernels),
            warning_count: own.warnings.len(),
            warnings: store.keep(warnings),
            table: store.text(&own.to_string()),
        };
        ResultsView { results, _store: store }
    }
}

pub struct ListView {
    pub list: gpu_prof_counter_list,
    _store: Store,
}

impl ListView {
    pub fn of(all: &[Listed]) -> ListView {
        let mut store = Store::default();
        let counters = all.iter().map(|listed| store.counter(&listed.counter, listed.origin.label())).collect();
        ListView { list: gpu_prof_counter_list { count: all.len(), counters: store.keep(counters) }, _store: store }
    }
}

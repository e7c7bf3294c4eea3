//! A table whose cells know what they are, so that each output can show them in its own way.

use gpu_prof_core::{symbol, text};

#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug)]
pub struct Column {
    /// In CSV and JSON, where scripts match on it.
    pub header: String,
    /// On a terminal, where each cell has its own unit.
    pub label: &'static str,
    /// A narrow terminal goes without it.
    pub optional: bool,
}

#[derive(Clone, Debug)]
pub enum Cell {
    Count(u64),
    Percent(Number),
    /// In nanoseconds, with this many decimals in CSV and JSON.
    Time(Number, u32),
    Bytes(Number),
    Name(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Plain(String),
    /// Mangled.
    Kernel(String),
    /// With its version suffix.
    Call(String),
    Range {
        domain: String,
        name: String,
    },
    /// A kind of copy, or else a memset.
    Transfer(Option<&'static str>),
}

impl Name {
    /// As nsys spells it.
    pub fn full(&self) -> String {
        match self {
            Name::Plain(text) => text.clone(),
            Name::Kernel(mangled) => symbol::demangle(mangled),
            Name::Call(name) => without_version(name, 4..5).to_owned(),
            Name::Range { domain, name } => format!("{domain}:{name}"),
            Name::Transfer(Some(kind)) => format!("[CUDA memcpy {kind}]"),
            Name::Transfer(None) => "[CUDA memset]".to_owned(),
        }
    }

    /// Safe to print, and no wider than `columns`.
    pub fn short(&self, columns: usize) -> String {
        match self {
            Name::Kernel(mangled) => symbol::shorten(mangled, columns),
            Name::Call(name) => text::fit(without_version(name, 4..6), columns),
            Name::Range { domain, name } if domain.is_empty() => text::fit(name, columns),
            Name::Transfer(Some(kind)) => text::fit(&format!("[memcpy {kind}]"), columns),
            Name::Transfer(None) => text::fit("[memset]", columns),
            Name::Plain(_) | Name::Range { .. } => text::fit(&self.full(), columns),
        }
    }
}

fn without_version(name: &str, digits: std::ops::Range<usize>) -> &str {
    let is_version = |suffix: &str| digits.contains(&suffix.len()) && suffix.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once("_v").filter(|(_, suffix)| is_version(suffix)).map_or(name, |(stem, _)| stem)
}

/// A fraction, so that nanoseconds reach CSV and JSON without passing through a float.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    numerator: u128,
    denominator: u128,
}

impl Number {
    pub fn whole(value: impl Into<u128>) -> Number {
        Number { numerator: value.into(), denominator: 1 }
    }

    /// A share of nothing is 0.
    pub fn ratio(numerator: u128, denominator: u128) -> Number {
        if denominator == 0 { Number::whole(0u8) } else { Number { numerator, denominator } }
    }

    pub fn near(value: f64) -> Number {
        Number::ratio((value * 1e6).round() as u128, 1_000_000)
    }

    pub fn to_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// In units of `unit`, with halves rounded up.
    pub fn decimal(self, unit: u128, places: u32) -> String {
        let (scale, denominator) = (10u128.pow(places), self.denominator * unit);
        let scaled = (2 * self.numerator * scale + denominator) / (2 * denominator);
        let (whole, fraction, width) = (scaled / scale, scaled % scale, places as usize);
        if places == 0 { whole.to_string() } else { format!("{whole}.{fraction:0width$}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_see_no_version_suffix_and_scripts_see_the_one_that_nsys_keeps() {
        let names = ["cudaLaunchKernel_v7000", "cudaLaunchKernelExC_v11060", "cuMemAlloc_v2"]
            .map(|name| Name::Call(name.into()));
        assert_eq!(
            names.each_ref().map(Name::full),
            ["cudaLaunchKernel", "cudaLaunchKernelExC_v11060", "cuMemAlloc_v2"]
        );
        assert_eq!(names.map(|name| name.short(40)), ["cudaLaunchKernel", "cudaLaunchKernelExC", "cuMemAlloc_v2"]);
    }
}

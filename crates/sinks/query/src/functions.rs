//! The SQL functions that SQLite lacks, and that questions about a trace keep needing.

use gpu_prof_strings::symbol;
use regex::Regex;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::{Connection, Error, Result};

pub fn add_all(connection: &Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_aggregate_function("median", 1, flags, OfAll(percentile))?;
    connection.create_aggregate_function("percentile", 2, flags, OfAll(percentile))?;
    connection.create_aggregate_function("stddev", 1, flags, OfAll(deviation))?;
    // DuckDB and Spark know it by this name too.
    connection.create_aggregate_function("stddev_samp", 1, flags, OfAll(deviation))?;
    connection.create_scalar_function("sqrt", 1, flags, |given| Ok(given.get::<Option<f64>>(0)?.map(f64::sqrt)))?;
    let of_text = |name, change: fn(&str) -> String| {
        connection.create_scalar_function(name, 1, flags, move |given| {
            Ok(given.get::<Option<String>>(0)?.map(|own| change(&own)))
        })
    };
    of_text("base_name", symbol::base_name)?;
    of_text("file_name", |path| path.rsplit('/').next().unwrap_or_default().to_owned())?;
    connection.create_scalar_function("regexp", 2, flags, |given| {
        type Failure = Box<dyn std::error::Error + Send + Sync>;
        let pattern = given.get_or_create_aux(0, |own| Ok::<_, Failure>(Regex::new(own.as_str()?)?))?;
        Ok(given.get_raw(1).as_str_or_null()?.map(|text| pattern.is_match(text)))
    })
}

/// It is given at least one value, and the percentage.
struct OfAll(fn(&mut [f64], f64) -> Option<f64>);

impl Aggregate<(Vec<f64>, f64), Option<f64>> for OfAll {
    fn init(&self, given: &mut Context<'_>) -> Result<(Vec<f64>, f64)> {
        match if given.len() > 1 { given.get(1)? } else { 50.0 } {
            percent @ 0.0..=100.0 => Ok((Vec::new(), percent)),
            _ => Err(Error::UserFunctionError("the second argument of percentile is to be from 0 to 100".into())),
        }
    }

    fn step(&self, given: &mut Context<'_>, (values, _): &mut (Vec<f64>, f64)) -> Result<()> {
        given.get::<Option<f64>>(0).map(|value| values.extend(value))
    }

    fn finalize(&self, _: &mut Context<'_>, all: Option<(Vec<f64>, f64)>) -> Result<Option<f64>> {
        Ok(all.filter(|own| !own.0.is_empty()).and_then(|(mut values, percent)| self.0(&mut values, percent)))
    }
}

/// It lies between the two nearest values.
fn percentile(values: &mut [f64], percent: f64) -> Option<f64> {
    let place = percent / 100.0 * (values.len() - 1) as f64;
    let (_, &mut below, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    Some(below + place.fract() * (above.iter().copied().reduce(f64::min).unwrap_or(below) - below))
}

/// That of a sample, as in the reports.
fn deviation(values: &mut [f64], _: f64) -> Option<f64> {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    (count > 1.0).then(|| (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}

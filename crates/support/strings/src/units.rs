//! Times and sizes as people read and write them.

/// Three significant digits, in the unit that suits.
pub fn duration(nanos: f64) -> String {
    scaled(nanos, &["ns", "us", "ms", "s"])
}

/// Three significant digits, in powers of 1000.
pub fn bytes(bytes: f64) -> String {
    scaled(bytes, &["B", "kB", "MB", "GB", "TB"])
}

/// A counter's value: whole from a thousand up, and else with up to four significant digits.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size >= 1e15 || size > 0.0 && size < 1e-4 => format!("{value:.3e}"),
        size if size >= 1000.0 || size.fract() == 0.0 => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, crate::text::grouped(size.round() as u64))
        }
        size => format!("{value:.*}", (3.0 - size.log10().floor()) as usize),
    }
}

pub fn energy(joules: f64) -> String {
    scaled(joules * 1e6, &["uJ", "mJ", "J", "kJ", "MJ", "GJ"])
}

pub fn flop(count: f64) -> String {
    scaled(count, &["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP", "EFLOP"])
}

fn scaled(mut value: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    let decimals = match value.abs() {
        _ if unit == 0 => 0,
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {}", units[unit])
}

/// Reads "100ms", "1.5 s" or "2m".
pub fn parse_duration(text: &str) -> Result<i64, String> {
    const SECOND: u64 = 1_000_000_000;
    let units = [
        ("ns", 1),
        ("us", 1000),
        ("µs", 1000),
        ("ms", 1_000_000),
        ("s", SECOND),
        ("sec", SECOND),
        ("m", 60 * SECOND),
        ("min", 60 * SECOND),
        ("h", 3600 * SECOND),
    ];
    parse_quantity(text, &units)
        .and_then(|nanos| i64::try_from(nanos).ok())
        .ok_or_else(|| format!("`{text}` is not a time; write a number and a unit, such as 100ms, 1.5s or 2m"))
}

/// Reads "512B" or "4MB".
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    parse_quantity(text, &[("B", 1), ("kB", 1000), ("MB", 1_000_000), ("GB", 1_000_000_000)])
        .ok_or_else(|| format!("`{text}` is not a size; write a number and a unit, such as 512B, 16kB or 4MB"))
}

/// Reads "5%" or "2.5 %" as a share of 1. A bare "0.05" could mean either, and is refused.
pub fn parse_share(text: &str) -> Result<f64, String> {
    let millionths = parse_quantity(text, &[("%", 10_000)]);
    millionths.map(|own| own as f64 / 1e6).ok_or_else(|| format!("`{text}` is not a share; write it as in 5% or 2.5%"))
}

/// In whole numbers throughout, so that "0.3s" is exact.
fn parse_quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim();
    if text == "0" {
        return Some(0);
    }
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let scale = units.iter().find(|(name, _)| *name == unit.trim_start())?.1;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    u64::try_from(digits.checked_mul(scale.into())? / 10u128.checked_pow(fraction.len() as u32)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_three_digits() {
        let shown = [0.0, 999.0, 999.6, 12_345.0, 99_960.0, 5e9, 7.2e12].map(duration);
        assert_eq!(shown, ["0 ns", "999 ns", "1.00 us", "12.3 us", "100 us", "5.00 s", "7200 s"]);
        let numbers = [0.0, 100.0, 16_777_216.4, -1234.5, 67.6412, 0.012_345_6, 3e-7].map(number);
        assert_eq!(numbers, ["0", "100", "16,777,216", "-1,235", "67.64", "0.01235", "3.000e-7"]);
        assert_eq!(bytes(4_194_304.0), "4.19 MB");
    }

    #[test]
    fn times_are_read_exactly_or_refused() {
        assert_eq!(
            ["0.3s", " 100 ms", "2m", "0"].map(|t| parse_duration(t).unwrap()),
            [300_000_000, 100_000_000, 120_000_000_000, 0]
        );
        for wrong in ["10", "ms", "-1s", "1,5s", "1.2.3s", "1e3s", "99999999999999999999h", ""] {
            assert!(parse_duration(wrong).is_err(), "{wrong}");
        }
    }
}

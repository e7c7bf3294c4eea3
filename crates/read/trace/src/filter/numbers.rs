//! A choice of steps, ranks, devices or a range's instances.

use std::fmt;
use std::str::FromStr;

/// `7`, `10-20` or `10-`. Both ends are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    pub first: u64,
    pub last: u64,
}

impl Numbers {
    pub(super) fn contains(self, number: u32) -> bool {
        (self.first..=self.last).contains(&number.into())
    }
}

impl FromStr for Numbers {
    type Err = String;

    fn from_str(text: &str) -> Result<Numbers, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let last = if last.trim().is_empty() { Ok(u64::MAX) } else { last.trim().parse() };
        match (first.trim().parse(), last) {
            (Ok(first), Ok(last)) if first <= last => Ok(Numbers { first, last }),
            (Ok(first), Ok(last)) => Err(format!("the lower number comes first, as in {last}-{first}")),
            _ => Err("write a number from 0, or a span such as 10-20, or 10- for all from there on".to_owned()),
        }
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Numbers { first, last: u64::MAX } => write!(out, "{first}-"),
            Numbers { first, last } if first == last => write!(out, "{first}"),
            Numbers { first, last } => write!(out, "{first}-{last}"),
        }
    }
}

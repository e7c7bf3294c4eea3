//! Users' text on its way to a terminal, and the small change of messages.

use std::borrow::Cow;
use std::hash::Hasher;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Spells out the characters that would move the cursor, start an escape sequence or reorder the line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// In terminal columns.
pub fn width(text: &str) -> usize {
    UnicodeWidthStr::width(text)
}

/// [`printable`], and cut to `columns` with an ellipsis.
pub fn fit(text: &str, columns: usize) -> String {
    let text = printable(text);
    if width(&text) <= columns {
        return text.into_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// [`printable`], and broken at spaces into lines of `columns`, as far as its words allow.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(columns).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Cow::into_owned).collect()
}

/// As it would be typed into a shell.
pub fn quoted(words: &[impl AsRef<str>]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+=.,:/@%".contains(c));
    let quote =
        |word: &str| if is_plain(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// As in "rank 3" or "ranks 0, 1 and 3". `None` if there are none.
pub fn listed([one, several]: [&str; 2], numbers: impl IntoIterator<Item = u32>) -> Option<String> {
    const MOST: usize = 8;
    let numbers = std::collections::BTreeSet::from_iter(numbers);
    let mut words = Vec::from_iter(numbers.iter().take(MOST).map(u32::to_string));
    words.extend((numbers.len() > MOST).then(|| format!("{} more", grouped((numbers.len() - MOST) as u64))));
    let (last, rest) = words.split_last()?;
    Some(if rest.is_empty() { format!("{one} {last}") } else { format!("{several} {} and {last}", rest.join(", ")) })
}

/// "1 kernel", "1,000 kernels", "2 launches", "3 copies".
pub fn counted(count: u64, noun: &str) -> String {
    let noun = match noun.strip_suffix('y') {
        _ if count == 1 => noun.to_owned(),
        Some(stem) => format!("{stem}ies"),
        None if noun.ends_with("ch") || noun.ends_with('s') => format!("{noun}es"),
        None => format!("{noun}s"),
    };
    format!("{} {noun}", grouped(count))
}

/// A grid or a block, as in "128x2x1". `None` where the trace does not tell.
pub fn shape([x, y, z]: [u32; 3]) -> Option<String> {
    (x > 0).then(|| format!("{x}x{y}x{z}"))
}

/// With commas between thousands.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// The choice that `wrong` was most likely meant to be.
pub fn nearest<'a>(wrong: &str, choices: &[&'a str]) -> Option<&'a str> {
    nearest_few(wrong, choices.iter().rev().copied(), 1).pop()
}

/// Up to `count` of them, the likeliest first.
pub fn nearest_few<'a>(wrong: &str, choices: impl Iterator<Item = &'a str>, count: usize) -> Vec<&'a str> {
    let wrong = wrong.to_lowercase();
    let scored = choices.map(|choice| (strsim::jaro_winkler(&wrong, &choice.to_lowercase()), choice));
    let mut near: Vec<_> = scored.filter(|&(score, _)| score > 0.75).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.dedup();
    near.into_iter().take(count).map(|(_, choice)| choice).collect()
}

/// Says that `wrong` is no `noun`, and what would be.
pub fn unknown(noun: &str, wrong: &str, choices: &[&str]) -> String {
    let guess = nearest(wrong, choices).map(|choice| format!("did you mean `{choice}`? ")).unwrap_or_default();
    let lead = if guess.is_empty() { "choose" } else { "Choose" };
    format!("unknown {noun} `{}`; {guess}{lead} from {}", printable(wrong), choices.join(", "))
}

/// FNV-1a. Names of files are made from it, so it never changes.
pub fn stable_hash(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

pub fn capitalized(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}測"), "a\\u{1b}[2J\\n\\u{9b}\\u{202e}測");
    }

    #[test]
    fn fitting_counts_columns() {
        assert_eq!([fit("測試測試", 6), fit("abcdef", 6), fit("abcdefg", 6)], ["測試…", "abcdef", "abcde…"]);
    }

    #[test]
    fn the_hash_in_the_names_of_files_never_changes() {
        assert_eq!(stable_hash("foobar"), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn nouns_agree_with_their_count() {
        let shown = [counted(1, "copy"), counted(2, "copy"), counted(1_002_003, "launch"), counted(0, "process")];
        assert_eq!(shown, ["1 copy", "2 copies", "1,002,003 launches", "0 processes"]);
    }
}

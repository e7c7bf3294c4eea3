//! Users' text on its way from a file or to a terminal, and the small change of messages.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A text file as editors save it: UTF-8 or UTF-16, with or without a byte order mark. The error begins with a line.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| "1: the file is damaged UTF-16; save it as UTF-8".to_owned())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let line = 1 + bytes[..error.utf8_error().valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            format!("{line}: this line is not UTF-8; save the file as UTF-8")
        })?,
    };
    // Old Mac editors end lines with a lone CR, and DOS tools end the file with a Ctrl-Z.
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n"))
}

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

/// Appends a CSV cell. With `guard`, text that a spreadsheet would run as a formula gets a leading apostrophe.
pub fn push_csv(text: &str, guard: bool, out: &mut String) {
    let guard = if guard && text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        out.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        out.extend([guard, text]);
    }
}

/// A guarded CSV cell, for the tools that put all text in quotes.
pub fn quoted_csv(text: &str) -> String {
    let mut cell = String::new();
    push_csv(text, true, &mut cell);
    if cell.starts_with('"') { cell } else { format!("\"{cell}\"") }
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
    let mut lines = Vec::<String>::new();
    for word in printable(text).split(' ') {
        match lines.last_mut().filter(|line| width(line) + 1 + width(word) <= columns) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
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
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_read_alike_however_they_were_saved() {
        let saved: [&[u8]; 4] = [b"\xef\xbb\xbfa\r\nb", b"\xff\xfea\0\r\0\n\0b\0", b"\xfe\xff\0a\0\n\0b", b"a\rb"];
        saved.iter().for_each(|bytes| assert_eq!(decode(bytes).unwrap(), "a\nb"));
        assert!(decode(b"a\n# caf\xe9").unwrap_err().starts_with("2: "));
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}測"), "a\\u{1b}[2J\\n\\u{9b}\\u{202e}測");
    }

    #[test]
    fn fitting_counts_columns() {
        assert_eq!([fit("測試測試", 6), fit("abcdef", 6), fit("abcdefg", 6)], ["測試…", "abcdef", "abcde…"]);
    }

    #[test]
    fn nouns_agree_with_their_count() {
        let shown = [counted(1, "copy"), counted(2, "copy"), counted(1_002_003, "launch"), counted(0, "process")];
        assert_eq!(shown, ["1 copy", "2 copies", "1,002,003 launches", "0 processes"]);
    }
}

//! Goes through the arguments of a command once, word by word.

use std::ops::Range;

use super::names::SecretName;
use super::shapes;
use super::values::{self, HIDDEN, count, quote};

/// After one of these, `-p` gives a password.
const WITH_PASSWORD_FLAG: [&str; 3] = ["login", "sshpass", "mysql"];
/// They take `user:password`, as curl's do.
const USER_FLAGS: [&str; 3] = ["-u", "--user", "--proxy-user"];
/// In an HTTP header, the secret follows one of these.
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

/// What the words so far tell of those to come.
#[derive(Default)]
pub struct Scanner {
    /// The last argument ended with this name, so the next is its value.
    pending: Option<SecretName>,
    previous_word: String,
    has_password_flag: bool,
}

/// An argument, and the word in it that is being looked at.
struct Place<'a> {
    text: &'a [u8],
    word: Range<usize>,
    /// Nothing tells that the argument holds more than one value, so that may have spaces in it.
    is_one_value: bool,
    is_script: bool,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

impl Scanner {
    /// `is_script` if the argument is known to be a shell's or an interpreter's.
    pub fn hide(&mut self, argument: &str, is_script: bool) -> String {
        self.hide_where(argument, is_script, |_| true)
    }

    /// A secret is hidden only if it is in a part that `may_be_secret`.
    pub fn hide_where(
        &mut self,
        argument: &str,
        is_script: bool,
        mut may_be_secret: impl FnMut(Range<usize>) -> bool,
    ) -> String {
        let text = argument.as_bytes();
        if let Some(name) = self.pending.take().filter(|_| !values::is_flag(text)) {
            let is_scheme = SCHEMES.iter().any(|scheme| argument.eq_ignore_ascii_case(scheme));
            self.pending = (is_scheme || name.is_plural && !name.allows_number).then_some(name);
            if is_scheme || text.is_empty() {
                return argument.to_owned();
            }
            if !values::is_harmless(text, name) || argument.contains(' ') {
                self.previous_word.clear();
                return HIDDEN.to_owned();
            }
        }
        let (mut hidden, mut copied, mut at, mut is_one_value) = (Vec::new(), 0, 0, !is_script);
        while let Some(&byte) = text.get(at) {
            if !is_in_word(byte) {
                is_one_value &= !byte.is_ascii_whitespace() && !b"\"'".contains(&byte);
                at += escape_length(&text[at..]);
                continue;
            }
            let word = at..at + count(&text[at..], is_in_word);
            at = word.end;
            let secret = self.secret_at(&Place { text, word, is_one_value, is_script });
            if let Some(secret) = secret.filter(|own| !own.is_empty() && may_be_secret(own.clone())) {
                hidden.extend_from_slice(&text[copied..secret.start]);
                hidden.extend_from_slice(HIDDEN.as_bytes());
                (copied, at) = (secret.end, secret.end);
            }
        }
        hidden.extend_from_slice(&text[copied..]);
        String::from_utf8_lossy(&hidden).into_owned()
    }

    /// The secret that a word is, or that it announces.
    fn secret_at(&mut self, place: &Place<'_>) -> Option<Range<usize>> {
        let Place { text, word: Range { start, end }, .. } = *place;
        let (word, rest) = (String::from_utf8_lossy(&text[start..end]), &text[end..]);
        let previous = std::mem::replace(&mut self.previous_word, word.to_string());
        self.has_password_flag |= WITH_PASSWORD_FLAG.contains(&&*word);
        if word.ends_with("-----BEGIN") {
            return Some(start..text.len());
        }
        if let Some(at) = shapes::token_in(word.as_bytes()) {
            // It may be a name after all, as in `ghp_token=x`.
            let name = SecretName::of(&word).filter(|_| word.starts_with('-') || rest.starts_with(b"="));
            return Some(start + at..name.and_then(|name| self.value_of(name, place)).map_or(end, |value| value.end));
        }
        if let Some(url) = rest.strip_prefix(b"://") {
            return shapes::in_url(word.as_bytes(), url).map(|own| shifted(own, end + 3));
        }
        let is_user = USER_FLAGS.contains(&&*previous) && rest.starts_with(b":") && word.parse::<u32>().is_err();
        if is_user {
            return Some(place.assigned(end + 1, false));
        }
        let is_known = word == "-p" && self.has_password_flag || (&*previous, &*word) == ("wandb", "login");
        let name = if is_known { Some(SecretName::CERTAIN) } else { SecretName::of(&word) };
        let password = || Some(end + 1..end + 1 + shapes::before_host(rest.strip_prefix(b":")?)?);
        name.and_then(|name| self.value_of(name, place)).or_else(password)
    }

    fn value_of(&mut self, name: SecretName, place: &Place<'_>) -> Option<Range<usize>> {
        let Place { text, word: Range { start, end }, .. } = *place;
        let is_in_path = text[..start].ends_with(b"/");
        let takes_next = text[start] == b'-' || name.stands_alone && !is_in_path;
        // As in `"token": x` and `environ["TOKEN"] = x`.
        let closing = quote(&text[end..]).len();
        let after_name = end + closing + usize::from(text[end + closing..].starts_with(b"]"));
        let sign = after_name + blanks(&text[after_name..]);
        let (length, is_assigned) = match &text[sign..] {
            [b':', b'/', ..] if is_in_path => return None,
            [b'=', b'>' | b'=', ..] | [b':', b'=', ..] => (2, true),
            [b'=' | b':', ..] => (1, true),
            [b'%', b'3', b'D' | b'd', ..] => (3, true),
            // As in `["--token", "x"]` and `setdefault("TOKEN", "x")`.
            [b',', ..] if closing > 0 && !is_in_path => (1 + value_label(&text[sign + 1..]), false),
            _ if takes_next && (sign > after_name || sign == text.len()) => (0, false),
            _ => return None,
        };
        let is_tight = text[sign..].starts_with(b"=") && sign == end;
        let value = sign + length + if is_tight && !place.is_one_value { 0 } else { blanks(&text[sign + length..]) };
        let rest = &text[value..];
        if rest.is_empty() {
            self.pending = (!is_tight).then_some(name);
            return None;
        }
        if values::is_harmless(rest, name) || !is_assigned && values::is_flag(unquoted(rest)) {
            return None;
        }
        Some(match closing {
            0 if is_assigned => place.assigned(value, text[sign] == b':'),
            _ => place.word_at(value, closing > 0),
        })
    }
}

impl Place<'_> {
    /// The value from `value` on, of a name that has no quotes of its own. That of a header fills its line.
    fn assigned(&self, value: usize, is_header: bool) -> Range<usize> {
        let (before, rest) = (&self.text[..self.word.start], &self.text[value..]);
        let length = match before.last() {
            Some(b'?' | b'&') if quote(rest).is_empty() && !before.ends_with(b"&&") => {
                count(rest, |byte| !byte.is_ascii_whitespace() && !b"&\"".contains(&byte))
            }
            _ if self.is_one_value => rest.len(),
            // As in a database's connection string.
            Some(b';') if !self.is_script && rest.first().is_some_and(u8::is_ascii_alphanumeric) => {
                count(rest, |byte| byte != b';')
            }
            Some(b'"' | b'\'') if quote(rest).is_empty() => {
                let backslash = usize::from(before[..before.len() - 1].ends_with(b"\\"));
                values::until_quote(rest, &before[before.len() - 1 - backslash..])
            }
            _ if is_header && quote(rest).is_empty() => count(rest, |byte| byte != b'\n'),
            _ => return self.word_at(value, false),
        };
        value..value + length
    }

    fn word_at(&self, value: usize, is_field: bool) -> Range<usize> {
        let first = shifted(values::word(&self.text[value..], is_field), value);
        if !SCHEMES.iter().any(|scheme| self.text[first.clone()].eq_ignore_ascii_case(scheme.as_bytes())) {
            return first;
        }
        let next = first.end + blanks(&self.text[first.end..]);
        if next == first.end { first } else { value..next + values::word(&self.text[next..], is_field).end }
    }
}

/// White space, with the backslashes that continue a line.
fn blanks(text: &[u8]) -> usize {
    let is_blank = |at: &usize| text[*at].is_ascii_whitespace() || text[*at..].starts_with(b"\\\n");
    (0..text.len()).take_while(is_blank).count()
}

/// The length of the `"value":` that `text` begins with, as in `{"name": "TOKEN", "value": "x"}`, or else 0.
fn value_label(text: &[u8]) -> usize {
    let label = &text[blanks(text)..];
    let own = quote(label);
    let rest = label[own.len()..].strip_prefix(b"value").and_then(|rest| rest.strip_prefix(own)?.strip_prefix(b":"));
    rest.map_or(0, |rest| text.len() - rest.len())
}

/// The word in a string that `text` begins with, or else `text`.
fn unquoted(text: &[u8]) -> &[u8] {
    let own = quote(text);
    let inner = &text[own.len()..];
    if own.is_empty() { text } else { &inner[..count(inner, is_in_word)] }
}

/// The letters of `%20` and `\n` are no part of the word after them.
fn escape_length(text: &[u8]) -> usize {
    match text {
        [b'%', high, low, ..] if high.is_ascii_digit() && low.is_ascii_hexdigit() => 3,
        [b'\\', b'n' | b't' | b'r', ..] => 2,
        _ => 1,
    }
}

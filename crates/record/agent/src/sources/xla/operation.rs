//! What one HLO instruction is to its user: an operation of JAX's, in named scopes, at a line.

use gpu_prof_core::{BACKWARD, Frame, SCOPE_PREFIX};
use gpu_prof_strings::xla_name::{self, OpName};

/// A fusion is named for the first of these that it has, since that takes most of its time.
const COSTLY: [&str; 3] = [" dot(", " convolution(", " reduce("];
/// XLA may name a fusion for one of these, though they cost nothing.
const FREE: [&str; 4] = [" bitcast(", " constant(", " broadcast(", " parameter("];

pub struct Operation {
    pub name: String,
    /// As the inner part of a stack.
    pub frames: String,
}

/// What XLA attaches to the range. All but the title may be empty.
pub struct Description<'a> {
    pub module: &'a str,
    pub title: &'a str,
    pub hlo: &'a str,
    /// The instructions of a fusion.
    pub called: &'a str,
    pub locations: &'a str,
}

/// Of a title such as `Thunk:#name=jit(f)/add,hlo_op=add.1#`.
pub fn attribute<'a>(title: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = title.split_once(&format!("#{key}=")).or_else(|| title.split_once(&format!(",{key}=")))?;
    // A scope's name may have a comma.
    let end = if key == "name" { rest.rfind(",hlo_op=") } else { rest.find(',') };
    Some(end.map_or(rest.trim_end_matches('#'), |end| &rest[..end]))
}

fn op_name(instruction: &str) -> Option<&str> {
    Some(instruction.split_once("op_name=\"")?.1.split(['"', ';']).next()?).filter(|name| name.contains('/'))
}

impl Operation {
    pub fn of(&Description { module, title, hlo, called, locations }: &Description<'_>) -> Operation {
        let instruction = attribute(title, "hlo_op").unwrap_or("operation");
        let instruction = instruction.trim_end_matches(|c: char| c.is_ascii_digit() || "._".contains(c));
        // A loop calls computations too, and their instructions have ranges of their own.
        let fused = || called.lines().filter(|_| hlo.contains(" fusion("));
        let costly = COSTLY.iter().find_map(|sign| fused().filter(|line| line.contains(sign)).find_map(op_name));
        let last = || fused().rev().filter(|line| !FREE.iter().any(|sign| line.contains(sign))).find_map(op_name);
        let whole = costly.or_else(last).or_else(|| op_name(hlo));
        // A title has only what the names of a fusion's instructions begin with.
        let common = attribute(title, "name").unwrap_or_default();
        let path = match whole {
            Some(whole) => whole.to_owned(),
            None if common.is_empty() || instruction.contains("fusion") => format!("{common}/{instruction}"),
            None => common.to_owned(),
        };
        let mut parts = OpName::parse(&path);
        // A product takes the name of a transposition that is folded into it.
        if hlo.contains("\"__cublas") || fused().any(|line| line.contains(COSTLY[0])) {
            parts.operation = "dot_general";
        }
        let mut frames = String::new();
        append_lines(locations, &path, &mut frames);
        for depth in (1..=parts.scopes.len()).rev() {
            Frame::label(&format!("{SCOPE_PREFIX}{}", parts.scopes[..depth].join("/"))).append_to(&mut frames);
        }
        if parts.is_backward {
            BACKWARD.append_to(&mut frames);
        }
        Operation { name: xla_name::operator(module, &parts), frames }
    }
}

/// `locations` is a tree of lines such as `-- /src/model.py:12:8[block] mlp/add`, with a dash for each level. A leaf has the end
/// of its operation's name.
fn append_lines(locations: &str, op_name: &str, frames: &mut String) {
    let (mut path, mut best) = (Vec::new(), (None, Vec::new()));
    let depth_of = |line: &str| line.len() - line.trim_start_matches('-').len();
    let mut lines = locations.lines().filter(|line| line.starts_with('-')).peekable();
    while let Some(line) = lines.next() {
        let (place, rest) = line.trim_start_matches('-').trim_start().rsplit_once('[').unwrap_or_default();
        let (function, end) = rest.split_once(']').unwrap_or_default();
        path.truncate(depth_of(line) - 1);
        path.push((place, function));
        let is_leaf = lines.peek().is_none_or(|next| depth_of(next) <= depth_of(line));
        let fit = Some(op_name.ends_with(end.trim()).then_some(end.len()));
        if is_leaf && fit > best.0 {
            best = (fit, path.clone());
        }
    }
    let unescaped = |text: &str| text.replace("&lt;", "<").replace("&gt;", ">");
    for (place, function) in best.1.into_iter().rev() {
        // The column may follow the line.
        let (rest, last) = place.rsplit_once(':').unwrap_or_default();
        let with_column = rest.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        if let Some((file, line)) = with_column.or_else(|| Some((rest, last.parse().ok()?))) {
            Frame { file: &unescaped(file), line, function: &unescaped(function) }.append_to(frames);
        }
    }
}

#[cfg(test)]
mod tests {
    use gpu_prof_core::Stack;

    use super::*;

    #[test]
    fn a_fusion_has_the_scope_and_the_line_of_its_costliest_instruction() {
        let named = |instruction: &str, name: &str| {
            format!("  x = f32[8] {instruction}(y), metadata={{op_name=\"jit(f)/{name}\"}}\n")
        };
        let hlo = named("fusion", "other/reshape");
        let [product, difference, free] =
            [("dot", "transpose(jvp(mlp))/transpose"), ("subtract", "update/sub"), ("bitcast", "other/reshape")]
                .map(|(instruction, name)| named(instruction, name));
        let locations = "\n- /src/a.py:34:13[train]\n-- /src/a.py:21:19[block] transpose(jvp(mlp))/transpose\n\
            - /src/a.py:36:31[train]\n-- /src/a.py:37:66[&lt;lambda&gt;] update/sub\n";
        let seen = |called: String| {
            let title = "Thunk:#name=jit(f),hlo_op=fusion.3#";
            let own = Operation::of(&Description { module: "m", title, hlo: &hlo, called: &called, locations });
            let stack = Stack(&own.frames);
            format!("{} at {} {}", own.name, stack.user_frame().unwrap(), stack.is_backward())
        };
        assert_eq!(seen(product + &difference), "xla::m/mlp/dot_general at /src/a.py:21 in block true");
        assert_eq!(seen(difference + &free), "xla::m/update/sub at /src/a.py:37 in <lambda> false");
    }
}

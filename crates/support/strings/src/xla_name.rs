//! The names that JAX gives to XLA's operations, as in `jit(train)/transpose(jvp(layer0))/mlp/dot_general`, and ours for those.

const NAMESPACE: &str = "xla::";
/// What JAX puts among the scopes for its own control flow.
const CONTROL_FLOW: [&str; 9] =
    ["while", "body", "cond", "scan", "checkpoint", "rematted_computation", "closed_call", "shard_map", "pjit"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct OpName<'a> {
    /// The program's own, the outermost first.
    pub scopes: Vec<&'a str>,
    pub operation: &'a str,
    pub is_backward: bool,
}

impl<'a> OpName<'a> {
    pub fn parse(text: &'a str) -> OpName<'a> {
        let mut parts = split(text);
        // Older releases add the operation's parameters.
        let operation = parts.pop().and_then(|last| last.split('[').next()).unwrap_or_default();
        let mut own = OpName { operation, ..OpName::default() };
        parts.reverse();
        while let Some(part) = parts.pop() {
            let is_word = |own: &str| !own.is_empty() && own.bytes().all(|c| c.is_ascii_lowercase() || c == b'_');
            match part.strip_suffix(')').and_then(|rest| rest.split_once('(')).filter(|own| is_word(own.0)) {
                Some(("jit" | "pjit" | "pmap", _)) => {}
                Some((transform, inner)) => {
                    own.is_backward |= transform == "transpose";
                    parts.extend(split(inner).into_iter().rev());
                }
                None if part.is_empty() || CONTROL_FLOW.contains(&part) => {}
                None if part.starts_with("branch_") && part.ends_with("_fun") => {}
                None => own.scopes.push(part),
            }
        }
        own
    }
}

/// At each slash that is in no brackets.
fn split(text: &str) -> Vec<&str> {
    let mut depth = 0u32;
    let is_separator = |c| {
        depth = match c {
            '(' | '[' => depth + 1,
            ')' | ']' => depth.saturating_sub(1),
            _ => depth,
        };
        c == '/' && depth == 0
    };
    text.split(is_separator).collect()
}

/// As in `xla::jit_train/layer0/mlp/dot_general`.
pub fn operator(module: &str, name: &OpName<'_>) -> String {
    format!("{NAMESPACE}{}", [&[module], &name.scopes[..], &[name.operation]].concat().join("/"))
}

/// The module, the scopes and the operation of what [`operator`] has made.
pub fn parts_of(operator: &str) -> Option<[&str; 3]> {
    let (module, rest) = operator.strip_prefix(NAMESPACE)?.split_once('/')?;
    let (scopes, operation) = rest.rsplit_once('/').unwrap_or(("", rest));
    Some([module, scopes, operation])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_programs_own_scopes_are_kept() {
        let expected = [
            ("jit(train)/transpose(jvp(layer2))/mlp/dot_general", "layer2/mlp", "dot_general", true),
            ("jit(f)/jit(main)/jvp(Net/Dense_0)/while/body/jit(relu)/max", "Net/Dense_0", "max", false),
            ("jit(f)/vmap(jvp())/transpose[permutation=(1, 0) a=b/c]", "", "transpose", false),
            ("Block (large)/add", "Block (large)", "add", false),
        ];
        for (text, scopes, operation, is_backward) in expected {
            let name = OpName::parse(text);
            assert_eq!(
                (parts_of(&operator("m", &name)), name.is_backward),
                (Some(["m", scopes, operation]), is_backward)
            );
        }
    }
}

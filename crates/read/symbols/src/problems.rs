//! Why native frames have no lines.

use gpu_prof_core::{Origin, Problem, ProblemKind, Stack, is_installed};
use gpu_prof_strings::text::counted;

use crate::binary::Unread;

pub fn has_users_line(stack: Stack<'_>) -> bool {
    stack.frames().any(|frame| frame.origin() == Origin::User)
}

/// The interpreter has no line of the user's, though it is the caller of what runs at its exit, such as `MPI_Finalize`.
pub fn is_python(binary: &str) -> bool {
    binary.rsplit('/').next().is_some_and(|name| name.starts_with("python"))
}

/// One warning for all, which names a binary of the user's if there is one.
pub fn unread(binaries: &[(String, Unread)]) -> Option<Problem> {
    let binaries = Vec::from_iter(binaries.iter().filter(|(path, _)| !is_python(path)));
    let (path, why) = binaries.iter().min_by_key(|(path, _)| is_installed(path))?;
    let (why, remedy) = match why {
        Unread::Rebuilt => ("has been rebuilt since it was loaded".to_owned(), "Record again"),
        Unread::Unreadable(error) => {
            (format!("cannot be read ({error})"), "Run `gpu-prof merge` where the program ran, and read its output")
        }
    };
    let others = match binaries.len() - 1 {
        0 => String::new(),
        more => format!(". The same goes for {}", counted(more as u64, "other file")),
    };
    let cause = format!("{path} {why}, so its frames have offsets and no lines{others}");
    Some(Problem::new(ProblemKind::NoLines, cause, remedy))
}

pub fn no_debug_information(binaries: Vec<&str>) -> Option<Problem> {
    let cause = format!("{} has no debug information, so its calls have no lines", binaries.into_iter().min()?);
    let remedy = "Build it with -g, or in Cargo with `debug = \"line-tables-only\"`, and do not strip it";
    Some(Problem::new(ProblemKind::NoLines, cause, remedy))
}

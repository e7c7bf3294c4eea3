//! Hands a page to the user's browser.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

/// Starts a browser, and does not wait for it. `BROWSER` lists commands between colons, with `%s` for the page.
pub fn open(page: &Path) -> Result<()> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let with_display = || variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).map(|_| "xdg-open".to_owned());
    let commands = variable("BROWSER").or_else(with_display).context("There is no display")?;
    let mut failure = anyhow!("BROWSER names no program");
    for command in commands.split(':') {
        let words = if Path::new(command).is_file() { None } else { shlex::split(command) };
        let words = words.unwrap_or_else(|| vec![command.to_owned()]);
        let Some((program, flags)) = words.split_first() else { continue };
        let filled = |flag: &String| flag.split("%s").map(OsStr::new).collect::<Vec<_>>().join(page.as_os_str());
        let mut browser = Command::new(program);
        browser.args(flags.iter().map(filled)).args(flags.iter().all(|flag| !flag.contains("%s")).then_some(page));
        // In a group of its own and with none of our pipes, it outlives a Ctrl-C and holds up no script.
        match browser.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(_) => return Ok(()),
            Err(error) => failure = anyhow!("Cannot start {program} ({}); BROWSER can name another", error.kind()),
        }
    }
    Err(failure)
}

//! Every command and flag, as a Markdown page.

use clap::{Arg, Command};

use super::markdown::row;

const HEAD: &str = "# Commands\n\n\
    <!-- Generated from crates/gpu-prof/src/cli.rs by `cargo xtask test --bless`. -->\n\n\
    Each command also takes `-h` or `--help`. Many flags of `run` have [a config key and a variable](config-keys.md) too.\n";

pub fn page(mut root: Command) -> String {
    root.build();
    let mut page = Page { text: HEAD.to_owned(), told: Vec::new() };
    root.get_subcommands().for_each(|command| page.add(command, command.get_name()));
    page.text
}

struct Page {
    text: String,
    /// The rows so far, each with the command that it stands under.
    told: Vec<(String, String)>,
}

impl Page {
    fn add(&mut self, command: &Command, name: &str) {
        if command.has_subcommands() {
            let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help");
            return inner.for_each(|inner| self.add(inner, &format!("{name} {}", inner.get_name())));
        }
        let usage = command.clone().render_usage().to_string();
        let about = command.get_about().unwrap_or_default();
        self.text += &format!("\n## {name}\n\n`{}`\n\n{about}.\n", usage.trim_start_matches("Usage: "));

        let (mut rows, mut shared) = (String::new(), Vec::<(String, Vec<String>)>::new());
        for argument in
            command.get_arguments().filter(|argument| argument.get_id() != "help" && !argument.is_hide_set())
        {
            let row = row([&spelling(argument), &help(argument)]);
            let first = self.told.iter().find(|(told, _)| *told == row).map(|(_, first)| first.clone());
            match first.zip(argument.get_long()) {
                Some((first, long)) => match shared.iter_mut().find(|(known, _)| *known == first) {
                    Some((_, flags)) => flags.push(format!("`--{long}`")),
                    None => shared.push((first, vec![format!("`--{long}`")])),
                },
                None => {
                    rows += &row;
                    self.told.push((row, name.to_owned()));
                }
            }
        }
        for (first, flags) in shared {
            rows += &row([&flags.join(", "), &format!("As for [{first}](#{})", first.replace(' ', "-"))]);
        }
        if !rows.is_empty() {
            self.text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
        }
    }
}

fn spelling(argument: &Arg) -> String {
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    format!("`{short}{argument}`")
}

fn help(argument: &Arg) -> String {
    let mut parts = Vec::from_iter(argument.get_help().map(ToString::to_string));
    if argument.get_action().takes_values() {
        let values = Vec::from_iter(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        parts.extend((!values.is_empty()).then(|| format!("[one of: {}]", values.join(", "))));
        parts.extend(argument.get_default_values().iter().map(|value| format!("[default: {}]", value.display())));
    }
    parts.join(" ")
}

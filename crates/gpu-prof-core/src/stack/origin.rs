//! Whose code a frame is, told from its path alone, so that it is the same on every machine.

use super::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    /// The standard library, or an installed package.
    Library,
    /// Written by a compiler or an installer, so that nobody can edit it.
    Generated,
    Label,
}

const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
/// Python's frozen modules, and what `torch.fx` and Dynamo pass to `exec`.
const GENERATED_NAMES: [&str; 3] = ["<frozen ", "<eval_with_key>", "<torch_dynamo"];
/// Inductor names a module by its hash.
const INDUCTOR_STEM_LENGTH: usize = 52;

impl Frame<'_> {
    pub fn origin(self) -> Origin {
        let (folders, name) = self.file.rsplit_once('/').unwrap_or(("", self.file));
        let is_hash =
            |stem: &str| stem.len() == INDUCTOR_STEM_LENGTH && stem.bytes().all(|c| c.is_ascii_alphanumeric());
        // What pip writes for a package's command.
        let is_entry_point = folders.ends_with("/bin") && !name.contains('.') && self.function == "<module>";
        if self.is_label() {
            Origin::Label
        } else if GENERATED_NAMES.iter().any(|start| self.file.starts_with(start))
            || name.strip_suffix(".py").is_some_and(|stem| stem.starts_with('c') && is_hash(stem))
            || is_entry_point
        {
            Origin::Generated
        } else if is_installed(folders) || name == "sitecustomize.py" {
            Origin::Library
        } else {
            Origin::User
        }
    }
}

fn is_installed(folders: &str) -> bool {
    // As in lib/python3.12, lib64/python3.13t and lib/python312.zip.
    let is_standard = |parent: &str, name: &str| matches!(parent, "lib" | "lib64") && name.starts_with("python3");
    let names = folders.split('/');
    names.clone().any(|name| PACKAGE_FOLDERS.contains(&name) || name.ends_with(".egg"))
        || names.clone().zip(names.skip(1)).any(|(parent, name)| is_standard(parent, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_whose_code_it_is() {
        let inductor = format!("/cache/ab/cab{}.py", "x7".repeat(24) + "z");
        let expected: [(Origin, &[&str]); 3] = [
            (Origin::User, &["train.py", "/home/a/lib/model.py", "/a/python3/b.py", "/a/bin/run.py", "<string>"]),
            (
                Origin::Library,
                &["/usr/lib/python3/dist-packages/a.py", "/opt/conda/lib/python3.9/json/b.py", "site-packages/c/d.py"],
            ),
            (Origin::Generated, &["<frozen runpy>", "<eval_with_key>.3", &inductor, "/venv/bin/torchrun"]),
        ];
        for (origin, files) in expected {
            files
                .iter()
                .for_each(|file| assert_eq!(Frame { file, line: 1, function: "<module>" }.origin(), origin, "{file}"));
        }
    }
}

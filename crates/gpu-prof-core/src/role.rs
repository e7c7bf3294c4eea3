//! What a call is for, told from its name, so that calls added by later releases are placed too.

use crate::CallRole;

impl CallRole {
    /// `verb` is a call's name without its library's prefix or any suffix, such as `LaunchKernel`.
    pub fn of_verb(verb: &str) -> CallRole {
        const ALLOCATE: [&str; 13] = [
            "Malloc",
            "Free",
            "HostAlloc",
            "HostRegister",
            "HostUnregister",
            "MemAlloc",
            "MemFree",
            "MemHostAlloc",
            "MemHostRegister",
            "MemHostUnregister",
            "MemCreate",
            "MemMap",
            "MemUnmap",
        ];
        let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| verb.starts_with(prefix));
        match verb {
            "GraphLaunch" => CallRole::GraphLaunch,
            "MemRelease" => CallRole::Allocate,
            _ if begins(&["LaunchHostFunc"]) => CallRole::Other,
            _ if begins(&["Launch"]) => CallRole::Launch,
            _ if begins(&["Memcpy", "MemPrefetch"]) => CallRole::Copy,
            _ if begins(&["Memset"]) => CallRole::Memset,
            _ if begins(&ALLOCATE) => CallRole::Allocate,
            _ if begins(&["StreamBeginCapture"]) => CallRole::BeginCapture,
            _ if begins(&["StreamEndCapture"]) => CallRole::EndCapture,
            _ if verb.ends_with("Synchronize") => CallRole::Wait,
            _ => CallRole::Other,
        }
    }
}

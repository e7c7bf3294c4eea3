//! The names that only the build knows.

use gpu_prof_strings::text;
use serde_json::Value;

use crate::SinkKind;
use crate::schema::without_names;

/// Of the backends and the built-in sinks that this build has.
#[derive(Clone, Copy)]
pub struct Names {
    /// [`crate::AUTO`] is among them.
    pub backends: &'static [&'static str],
    pub sinks: &'static [&'static str],
    pub takes_option: fn(&SinkKind, &str) -> bool,
}

impl Names {
    pub fn backend(self, name: &str) -> Result<&'static str, String> {
        self.backends
            .iter()
            .copied()
            .find(|&own| own == name.trim())
            .ok_or_else(|| text::unknown("backend", name, self.backends))
    }

    /// What `config/schema.json` holds.
    pub fn schema(self) -> Value {
        let mut schema = without_names();
        schema["properties"]["backend"]["enum"] =
            Vec::from_iter(self.backends.iter().map(|&own| own.into()).chain([Value::Null])).into();
        schema["properties"]["sink"]["items"]["properties"]["kind"]["examples"] = self.sinks.into();
        schema
    }
}

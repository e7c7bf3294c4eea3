//! Layers overrides over variables over config files, into the [`Plan`] of one run.
//!
//! It knows no flag, no backend and no sink: a [`Loader`] is given their names.

pub mod counter_file;
mod counters;
mod file;
mod keys;
mod load;
mod names;
mod places;
mod plan;
mod schema;
mod sink;
pub mod template;
mod usage;
mod values;
mod variables;

pub use counters::{Counters, read_counter_names};
pub use file::ConfigFile;
pub use keys::{Backends, Config, Trace};
pub use load::{Loader, Overrides};
pub use names::Names;
pub use places::user_folder;
pub use plan::Plan;
pub use schema::properties;
pub use sink::{STDOUT, Sink, SinkKind};
pub use usage::Usage;
pub use values::{
    AUTO, Argument, CounterName, GraphMode, Interval, Launches, MaxSize, Pattern, Replay, ReplayMode, SampleInterval,
    StallPeriod, StartRule, Time, Traced,
};
pub use variables::variable_names;

//! Text on its way in and out: users' words, kernels' symbols, units and secrets. It knows nothing of events.

mod communication_kernels;
pub mod csv;
mod demangler;
pub mod kernel_class;
pub mod operator_name;
pub mod saved_text;
pub mod secrets;
pub mod symbol;
pub mod text;
pub mod units;
pub mod xla_name;

pub use communication_kernels::{COMMUNICATION_VARIABLE, add_communication_kernels};
pub use demangler::{demangling_gave_up, distrust_names};

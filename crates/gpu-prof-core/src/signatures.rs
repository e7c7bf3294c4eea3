//! What marks the exports that gpu-prof can read again.

/// In an SQLite header.
pub const EXPORT_APPLICATION_ID: u32 = u32::from_be_bytes(*b"GPUp");
/// The first bytes of JSON.
pub const EXPORT_JSON_START: &str = r#"{"exporter":"gpu-prof","#;

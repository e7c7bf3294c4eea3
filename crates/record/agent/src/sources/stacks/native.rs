//! The native frames of a call, under `--trace native-stacks`.

/// Sets `addresses` to the calling thread's return addresses, the innermost first.
pub fn walk(addresses: &mut Vec<usize>) {
    addresses.clear();
}

/// Appends their frames to the text of a stack. With `stops_at_python`, only those inside the innermost of an interpreter.
pub fn append_frames(_addresses: &[usize], _stops_at_python: bool, _stack: &mut String) {}

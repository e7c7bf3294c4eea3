//! Notes a hash of each file that has one of the user's lines, so that a report never quotes a text which did not run.

use gpu_prof_recording::Meta;
use gpu_prof_strings::text::stable_hash;
use gpu_prof_system::read_source_from_before_start;

use crate::queue::{Message, Queue};

pub fn describe(paths: Vec<String>, queue: &Queue) {
    for path in paths {
        if let Some(text) = read_source_from_before_start(&path) {
            queue.send(Message::Meta(Meta::SourceFile { path, hash: stable_hash(&text) }));
        }
    }
}

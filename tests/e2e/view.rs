//! `view` and the html sink.

//! Threads and channels whose code all types share. With a copy for each report, they were an eighth of the code to compile.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{Builder, Scope, ScopedJoinHandle};

use crate::guest::lock;

/// `None` if the system will not start it.
pub fn spawn<'a>(scope: &'a Scope<'a, '_>, run: Box<dyn FnOnce() + Send + 'a>) -> Option<ScopedJoinHandle<'a, ()>> {
    Builder::new().spawn_scoped(scope, run).ok()
}

/// As [`mpsc::sync_channel`], for one sender at a time.
pub fn channel<T>(bound: usize) -> (Sender<T>, Receiver<T>) {
    let ((sent, received), items) = (mpsc::sync_channel(bound), Arc::default());
    (Sender(sent, Arc::clone(&items)), Receiver(received, items))
}

pub struct Sender<T>(mpsc::SyncSender<()>, Arc<Mutex<VecDeque<T>>>);

impl<T> Sender<T> {
    /// `None` once the receiver is gone.
    pub fn send(&self, item: T) -> Option<()> {
        lock(&self.1).push_back(item);
        self.0.send(()).ok()
    }
}

pub struct Receiver<T>(mpsc::Receiver<()>, Arc<Mutex<VecDeque<T>>>);

impl<T> Receiver<T> {
    /// `None` once the sender is gone and nothing is left.
    pub fn receive(&self) -> Option<T> {
        self.0.recv().ok()?;
        lock(&self.1).pop_front()
    }
}

//! Work on every core. A thread that the system will not start costs time, and nothing else.

mod shared;

use std::collections::VecDeque;
use std::io;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{Builder, ScopedJoinHandle, scope};

use shared::{channel, spawn};

use crate::guest::lock;

/// Each holds a file open, a few results and an arena of the allocator's.
const MOST_THREADS: usize = 16;

/// How many threads it pays to keep busy.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS));
    *CORES
}

fn threads_for(worth: usize) -> usize {
    if worth > 1 { worth.min(cores()) } else { 1 }
}

fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Gives `take` each item with the result of `work` on it, until that fails. No more than two results a thread are held
/// at once. `worth` is the number of threads that there is enough work for, and each has a state of its own.
pub fn in_order<Item: Sync, State, Done: Send, Error>(
    items: &[Item],
    worth: usize,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(&Item, &mut State) -> Done + Sync,
    mut take: impl FnMut(&Item, Done) -> Result<(), Error>,
) -> Result<(), Error> {
    let (threads, work, new_state) = (threads_for(worth), &work, &new_state);
    scope(|scope| {
        let (promises, promised) = channel(2 * threads - 1);
        let left = Arc::new(Mutex::new((items.iter(), promises)));
        let run = move || {
            let mut state = new_state();
            loop {
                // Whichever thread is free takes the next, since items and cores both differ in speed.
                let (mut left, (sender, result)) = (lock(&left), channel(1));
                let Some(item) = left.0.next().filter(|&item| left.1.send((item, result)).is_some()) else { return };
                drop(left);
                // It fails only once `take` has.
                sender.send(work(item, &mut state));
            }
        };
        let helpers = std::iter::repeat_n(run, if threads > 1 { threads } else { 0 });
        if helpers.filter_map(|run| spawn(scope, Box::new(run))).count() == 0 {
            let mut state = new_state();
            return items.iter().try_for_each(|item| take(item, work(item, &mut state)));
        }
        // A result is missing only after a panic, which the scope passes on.
        let next = || promised.receive().and_then(|(item, result)| Some((item, result.receive()?)));
        std::iter::from_fn(next).try_for_each(|(item, done)| take(item, done))
    })
}

/// Runs `work` on each thread, and returns what each made. They share `items`: each gets the next that is left.
pub fn unordered<'a, Item: Sync, Done: Send>(
    items: &'a [Item],
    worth: usize,
    work: impl Fn(&mut dyn Iterator<Item = &'a Item>) -> Done + Sync,
) -> Vec<Done> {
    let (next, made) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    on_threads(threads_for(worth), &|| {
        let done = work(&mut std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))));
        lock(&made).push(done);
    });
    std::mem::take(&mut lock(&made))
}

/// This thread is one of them.
fn on_threads(threads: usize, run: &(dyn Fn() + Sync)) {
    scope(|scope| {
        let helpers = Vec::from_iter((1..threads).filter_map(|_| spawn(scope, Box::new(run))));
        run();
        helpers.into_iter().for_each(joined);
    });
}

/// For items that `produce` hands over one by one. `take` gets the results of `work` in the same order, on this thread.
pub fn pipeline<Item: Send, State, Done: Send, Error>(
    produce: impl FnOnce(&mut dyn FnMut(Item) -> Result<(), Error>) -> Result<(), Error>,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(Item, &mut State) -> Done + Sync,
    mut take: impl FnMut(Done) -> Result<(), Error>,
) -> Result<(), Error> {
    /// Items that a thread has been given, and whose results have not been taken.
    const AHEAD: usize = 4;
    let (work, new_state) = (&work, &new_state);
    scope(|scope| {
        let start = |_| {
            let ((items, queue), (sender, results)) = (channel(AHEAD), channel(AHEAD));
            let run = move || {
                let mut state = new_state();
                std::iter::from_fn(|| queue.receive()).try_for_each(|item| sender.send(work(item, &mut state)));
            };
            spawn(scope, Box::new(run)).map(|_| (items, results))
        };
        let (mut helpers, mut waiting, mut state, mut count) = (Vec::new(), VecDeque::new(), new_state(), 0);
        produce(&mut |item| {
            // Most tables are one item, and no thread is started for those.
            count += 1;
            if count == 2 && cores() > 1 {
                helpers.extend((0..cores()).filter_map(start));
            }
            let Some(turn) = usize::checked_rem(count, helpers.len()) else { return take(work(item, &mut state)) };
            if waiting.len() == AHEAD * helpers.len() {
                waiting.pop_front();
                helpers[turn].1.receive().map_or(Ok(()), &mut take)?;
            }
            // It fails only after a panic, which the scope passes on.
            helpers[turn].0.send(item);
            waiting.push_back(turn);
            Ok(())
        })?;
        waiting.into_iter().filter_map(|turn: usize| helpers[turn].1.receive()).try_for_each(take)
    })
}

/// Has `produce` run on another thread if there is a core for it, and gives `take` its items in order. They go over
/// `at_once` at a time.
pub fn relay<Item: Copy + Send>(
    at_once: usize,
    produce: impl FnOnce(&mut dyn FnMut(&Item) -> io::Result<()>) -> io::Result<()> + Send,
    mut take: impl FnMut(&Item) -> io::Result<()>,
) -> io::Result<()> {
    let (produce, (sender, batches), spare) = (Mutex::new(Some(produce)), sync_channel(4), Mutex::new(Vec::new()));
    let (produce, spare) =
        (&|each: &mut dyn FnMut(&Item) -> _| lock(&produce).take().map_or(Ok(()), |own| own(each)), &spare);
    let run = move || {
        // It fails only once `take` has, and that error is the one that counts.
        let send = |batch| sender.send(batch).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe));
        let mut batch = Vec::new();
        produce(&mut |&item| {
            batch.push(item);
            if batch.len() < at_once {
                return Ok(());
            }
            let next = lock(spare).pop().unwrap_or_default();
            send(std::mem::replace(&mut batch, next))
        })?;
        send(batch)
    };
    scope(|scope| {
        let Some(Ok(thread)) = (cores() > 1).then(|| Builder::new().spawn_scoped(scope, run)) else {
            return produce(&mut take);
        };
        let taken = batches.into_iter().try_for_each(|mut batch: Vec<Item>| {
            batch.iter().try_for_each(&mut take)?;
            batch.clear();
            lock(spare).push(batch);
            Ok(())
        });
        taken.and(joined(thread))
    })
}

/// Runs `other` on a thread of its own while this one runs `own`.
pub fn beside<Other: Send, Own>(
    other: impl Fn() -> Other + Sync,
    own: impl FnOnce(&dyn Fn() -> Option<Other>) -> Own,
) -> Own {
    scope(|scope| {
        let thread = std::cell::Cell::new(Some(Builder::new().spawn_scoped(scope, &other)));
        own(&|| Some(thread.take()?.map_or_else(|_| other(), joined)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_until_a_failure() {
        for (count, worth) in [(0, 8), (1, 8), (500, 1), (500, 8)] {
            let (items, mut taken) = (Vec::from_iter(0..count), Vec::new());
            let take = |&item: &u32, done| (item != 300).then(|| taken.push(done)).ok_or(item);
            assert_eq!(in_order(&items, worth, || (), |item, ()| 2 * item, take).is_err(), count > 300);
            assert_eq!(taken, Vec::from_iter((0..count.min(300)).map(|item| 2 * item)));
        }
    }

    #[test]
    #[should_panic = "a scoped thread panicked"]
    fn a_panic_in_the_work_is_passed_on() {
        let work = |&item: &u32, (): &mut ()| assert_ne!(item, 20, "a scoped thread panicked");
        let _ = in_order(&Vec::from_iter(0..500), 8, || (), work, |_, ()| Ok::<_, ()>(()));
    }

    #[test]
    fn a_pipeline_keeps_the_order_and_stops_at_a_failure() {
        for count in [0, 1, 2, 500] {
            let mut taken = Vec::new();
            let take = |done| (done != 600).then(|| taken.push(done)).ok_or(done);
            let ended = pipeline(|each| (0..count).try_for_each(each), || (), |item: u32, ()| 2 * item, take);
            assert_eq!(
                (ended.is_err(), taken),
                (count > 300, Vec::from_iter((0..count.min(300)).map(|item| 2 * item)))
            );
        }
    }

    #[test]
    fn a_relay_keeps_the_order_and_tells_the_failure_of_either_side() {
        let check = |item: u32, bad: u32| if item == bad { Err(io::Error::other(item.to_string())) } else { Ok(()) };
        for (bad_made, bad_taken, ends) in [(999, 999, None), (300, 999, Some("300")), (400, 20, Some("20"))] {
            let mut taken = Vec::new();
            let produce = |each: &mut dyn FnMut(&u32) -> _| {
                (0..500).try_for_each(|own| check(own, bad_made).and_then(|()| each(&own)))
            };
            let ended = relay(3, produce, |&item| check(item, bad_taken).map(|()| taken.push(item)));
            assert_eq!(ended.err().map(|error| error.to_string()).as_deref(), ends);
            assert_eq!(taken, Vec::from_iter(0..bad_made.min(bad_taken).min(500)));
        }
    }

    #[test]
    fn each_item_goes_to_one_thread() {
        let items = Vec::from_iter(1..=1000u64);
        assert_eq!(unordered(&items, 8, |own| own.sum::<u64>()).into_iter().sum::<u64>(), 500_500);
    }
}

//! Hands tasks to threads, each as soon as the tasks that it depends on are done.
//!
//! Tasks are numbered so that each depends only on lower ones, and the lowest that is ready starts
//! first. A running task may also block until any lower one is done. That cannot deadlock: the
//! lowest unfinished task waits for nothing, and the thread whose work made it the lowest is free
//! to start it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(super) struct Schedule {
    /// For each task, those that depend on it.
    dependents: Vec<Vec<u32>>,
    state: Mutex<State>,
    has_changed: Condvar,
}

struct State {
    ready: BinaryHeap<Reverse<u32>>,
    /// For each task, how many of those that it depends on are not done.
    missing: Vec<u32>,
    unstarted: usize,
    idle_threads: usize,
}

impl Schedule {
    /// Takes, for each task, those that it depends on.
    pub(super) fn new<Dependencies: Iterator<Item = usize>>(
        tasks: impl ExactSizeIterator<Item = Dependencies>,
    ) -> Schedule {
        let count = tasks.len();
        let mut dependents = vec![Vec::new(); count];
        let mut missing = vec![0; count];
        for (task, dependencies) in tasks.enumerate() {
            for dependency in dependencies {
                dependents[dependency].push(task as u32);
                missing[task] += 1;
            }
        }
        let ready = (0..count as u32)
            .filter(|&task| missing[task as usize] == 0)
            .map(Reverse)
            .collect();
        let state = Mutex::new(State {
            ready,
            missing,
            unstarted: count,
            idle_threads: 0,
        });
        Schedule {
            dependents,
            state,
            has_changed: Condvar::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that this thread's last task is done, and waits for its next. `None` once all have
    /// started.
    pub(super) fn next(&self, finished: Option<usize>) -> Option<usize> {
        let mut state = self.lock();
        for &dependent in finished.map_or(&[][..], |task| &self.dependents[task]) {
            state.missing[dependent as usize] -= 1;
            if state.missing[dependent as usize] == 0 {
                state.ready.push(Reverse(dependent));
            }
        }
        while state.unstarted > 0 {
            if let Some(Reverse(task)) = state.ready.pop() {
                state.unstarted -= 1;
                if state.idle_threads > 0 && state.unstarted == 0 {
                    self.has_changed.notify_all();
                } else if state.idle_threads > 0 && !state.ready.is_empty() {
                    self.has_changed.notify_one();
                }
                return Some(task as usize);
            }
            state.idle_threads += 1;
            state = self
                .has_changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
            state.idle_threads -= 1;
        }
        None
    }

    /// Starts no more tasks.
    pub(super) fn cancel(&self) {
        self.lock().unstarted = 0;
        self.has_changed.notify_all();
    }
}

//! Spreads independent pieces of work over threads, with results in input order.
//!
//! There is no pool: threads live for one call and never spin, so an idle one costs no CPU time.

use std::num::NonZeroUsize;
use std::sync::{LazyLock, Mutex, PoisonError};

/// Enough for recursion to [`crate::limits::NESTING`] in an unoptimised build.
const STACK_BYTES: usize = 16 << 20;

/// The address space that a thread takes: its stack, and the arena that glibc gives it.
const THREAD_BYTES: u64 = STACK_BYTES as u64 + (64 << 20);

/// Under `ulimit -v` or `ulimit -d`, further threads get at most an eighth of what the process may
/// have.
fn affordable_threads() -> usize {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let bytes = |line: &str| {
        let rest = line
            .strip_prefix("Max address space")
            .or(line.strip_prefix("Max data size"))?;
        rest.split_whitespace().next()?.parse::<u64>().ok()
    };
    limits
        .lines()
        .filter_map(bytes)
        .min()
        .map_or(usize::MAX, |bytes| 1 + (bytes / 8 / THREAD_BYTES) as usize)
}

/// How many threads a job may use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Threads(Option<NonZeroUsize>);

impl Threads {
    pub const ONE: Threads = Threads(Some(NonZeroUsize::MIN));
    /// As many as the machine has. It is asked only when there is work enough for two.
    pub const ALL: Threads = Threads(None);

    /// At most `count` threads; zero means [`Threads::ALL`].
    pub fn new(count: usize) -> Threads {
        Threads(NonZeroUsize::new(count))
    }

    pub fn count(self) -> usize {
        // Asking reads several files on Linux.
        static CORES: LazyLock<Option<NonZeroUsize>> =
            LazyLock::new(|| std::thread::available_parallelism().ok());
        static AFFORDABLE: LazyLock<usize> = LazyLock::new(affordable_threads);
        match self.0.or_else(|| *CORES).map_or(1, NonZeroUsize::get) {
            1 => 1,
            wanted => wanted.min(*AFFORDABLE),
        }
    }

    /// No more threads than leave each one `share` of `work`: starting one takes some 50 µs.
    pub fn for_work(self, work: usize, share: usize) -> Threads {
        match work / share {
            0 | 1 => Threads::ONE,
            useful => Threads::new(useful.min(self.count())),
        }
    }

    /// Calls `work` on every item. Each thread has its own `scratch`.
    pub fn map<Item, Scratch, Out: Send>(
        self,
        items: impl Iterator<Item = Item> + Send,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, Item) -> Out + Sync,
    ) -> Vec<Out> {
        let (queue, results) = (Mutex::new(items.enumerate()), Mutex::new(Vec::new()));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.run(&|| {
            let mut scratch = scratch();
            while let Some((index, item)) = next() {
                let out = work(&mut scratch, item);
                put(
                    &mut results.lock().unwrap_or_else(PoisonError::into_inner),
                    index,
                    out,
                );
            }
        });
        results
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .into_iter()
            .flatten()
            .collect()
    }

    /// Calls `worker` on each thread. This is not generic, so that it is compiled once.
    fn run(self, worker: &(dyn Fn() + Sync)) {
        std::thread::scope(|scope| {
            // A thread that cannot start is no error: the others take its share.
            let spawn = |_| {
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, worker)
                    .ok()
            };
            let others: Vec<_> = (1..self.count()).map_while(spawn).collect();
            worker();
            for other in others {
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            }
        });
    }

    /// Like [`Threads::map`], for many small items: a thread takes a run that weighs `batch` at a
    /// time.
    pub fn map_batched<Item: Send, Scratch, Out: Send>(
        self,
        mut items: impl Iterator<Item = Item> + Send,
        (weight, batch): (impl Fn(&Item) -> usize + Send, usize),
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, Item) -> Out + Sync,
    ) -> Vec<Out> {
        let runs = std::iter::from_fn(move || {
            let (mut run, mut total) = (Vec::new(), 0);
            while total < batch
                && let Some(item) = items.next()
            {
                total += weight(&item);
                run.push(item);
            }
            (!run.is_empty()).then_some(run)
        });
        let each = |scratch: &mut Scratch, run: Vec<Item>| -> Vec<Out> {
            run.into_iter().map(|item| work(scratch, item)).collect()
        };
        self.map(runs, scratch, each)
            .into_iter()
            .flatten()
            .collect()
    }
}

/// Stores a result that may have overtaken others.
fn put<Out>(results: &mut Vec<Option<Out>>, index: usize, out: Out) {
    results.resize_with(results.len().max(index + 1), || None);
    results[index] = Some(out);
}

//! The allocator: free lists by size, over huge pages that are filled in order.
//!
//! A job touches most of its memory once or twice, so with small pages a seventh of its time goes
//! to page faults. General allocators spread their blocks, and on huge pages would double the
//! memory. This one leaves no gaps, and never gives memory back: the process is about to end.
//!
//! It is for Linux only. Elsewhere, as on macOS, taking its lock may itself allocate.

#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::memory::OrExit;

/// Every block starts at a multiple of this, and is a multiple of it long.
const GRAIN: usize = 16;
/// Larger blocks are the system's, which can move them without copying.
const LARGEST: usize = 1 << 20;
const CLASSES: usize = class_of(LARGEST) + 1;
/// How much a thread takes at a time, and how much the process does.
const CHUNK: usize = 128 << 10;
const REGION: usize = 32 << 20;
const HUGE_PAGE: usize = 2 << 20;

/// Sizes up to 256 have a class for each [`GRAIN`]. From there, each doubling has eight.
#[inline]
const fn class_of(size: usize) -> usize {
    let shift = ((size - 1) | 128).ilog2() as usize - 3;
    8 * (shift - 4) + ((size - 1) >> shift)
}

#[inline]
const fn size_of_class(class: usize) -> usize {
    let doublings = (class / 8).saturating_sub(1);
    ((class - 8 * doublings + 1) * GRAIN) << doublings
}

/// Memory that nothing uses.
#[derive(Clone, Copy)]
struct Span {
    start: *mut u8,
    length: usize,
}

impl Span {
    const EMPTY: Span = Span {
        start: null_mut(),
        length: 0,
    };

    #[inline]
    fn take(&mut self, length: usize) -> Option<*mut u8> {
        let start = self.start;
        *self = Span {
            start: start.wrapping_add(length),
            length: self.length.checked_sub(length)?,
        };
        Some(start)
    }
}

/// The free memory of one thread.
#[derive(Clone, Copy)]
struct Heap {
    /// The first block of each class. A free block starts with the address of the next.
    lists: [*mut u8; CLASSES],
    chunk: Span,
}

/// A heap whose thread has ended, in a block of its own.
struct Parked {
    heap: Heap,
    next: *mut Parked,
}

struct Shared {
    region: Span,
    parked: *mut Parked,
}

// SAFETY: it points only to memory that no thread uses.
unsafe impl Send for Shared {}

fn shared() -> MutexGuard<'static, Shared> {
    static SHARED: Mutex<Shared> = Mutex::new(Shared {
        region: Span::EMPTY,
        parked: null_mut(),
    });
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaves the heap of a thread that ends to the next one that starts.
struct Bequest;

impl Drop for Bequest {
    fn drop(&mut self) {
        with_heap(|heap| {
            let home = heap.take(class_of(size_of::<Parked>())).cast::<Parked>();
            if !home.is_null() {
                let shared = &mut *shared();
                let next = std::mem::replace(&mut shared.parked, home);
                // SAFETY: the block is new, and large enough.
                unsafe {
                    home.write(Parked {
                        heap: std::mem::replace(heap, Heap::EMPTY),
                        next,
                    })
                }
            }
        })
    }
}

thread_local! {
    static HEAP: UnsafeCell<Heap> = const { UnsafeCell::new(Heap::EMPTY) };
    static BEQUEST: Bequest = const { Bequest };
}

#[inline]
fn with_heap<Out>(work: impl FnOnce(&mut Heap) -> Out) -> Out {
    // SAFETY: no `work` calls the global allocator, so this is the only reference.
    HEAP.with(|heap| work(unsafe { &mut *heap.get() }))
}

impl Heap {
    const EMPTY: Heap = Heap {
        lists: [null_mut(); CLASSES],
        chunk: Span::EMPTY,
    };

    #[inline]
    fn pop(&mut self, class: usize) -> Option<*mut u8> {
        let block = Some(self.lists[class]).filter(|block| !block.is_null())?;
        // SAFETY: `push` wrote the link, and nothing has had the block since.
        self.lists[class] = unsafe { block.cast::<*mut u8>().read() };
        Some(block)
    }

    /// # Safety
    /// The block is of that class, and nothing uses it.
    #[inline]
    unsafe fn push(&mut self, class: usize, block: *mut u8) {
        // SAFETY: every block is large and aligned enough for an address.
        unsafe {
            block
                .cast::<*mut u8>()
                .write(std::mem::replace(&mut self.lists[class], block))
        }
    }

    /// Cuts a span into the largest blocks that fit.
    fn scatter(&mut self, mut span: Span) {
        while span.length != 0 {
            let class = class_of((span.length + 1).min(LARGEST + 1)) - 1;
            // SAFETY: nothing uses a span.
            span.take(size_of_class(class))
                .into_iter()
                .for_each(|block| unsafe { self.push(class, block) });
        }
    }

    /// Null if the system has no more memory.
    #[inline]
    fn take(&mut self, class: usize) -> *mut u8 {
        self.pop(class)
            .or_else(|| self.chunk.take(size_of_class(class)))
            .unwrap_or_else(|| self.refill(class))
    }

    /// Goes on in a larger free block, or else in new memory.
    #[cold]
    fn refill(&mut self, class: usize) -> *mut u8 {
        if self.chunk.start.is_null() && self.inherit() {
            return self.take(class);
        }
        let size = size_of_class(class);
        let as_span = |larger| {
            Some(Span {
                start: self.pop(larger)?,
                length: size_of_class(larger),
            })
        };
        let free = (class.max(class_of(CHUNK / 64))..CLASSES).find_map(as_span);
        let Some(chunk) = free.or_else(|| self.new_memory(size.max(CHUNK))) else {
            return null_mut();
        };
        let rest = std::mem::replace(&mut self.chunk, chunk);
        self.scatter(rest);
        self.chunk.take(size).unwrap_or_default()
    }

    /// Starts this thread's heap as that of one that has ended, if there is one.
    fn inherit(&mut self) -> bool {
        _ = BEQUEST.try_with(|_| ());
        let shared = &mut *shared();
        let home = shared.parked;
        if home.is_null() {
            return false;
        }
        // SAFETY: `Bequest` wrote it, and it is taken off the list here.
        let Parked { heap, next } = unsafe { home.read() };
        let mut own = std::mem::replace(self, heap);
        shared.parked = next;
        // SAFETY: these blocks were free, and now so is `home`.
        unsafe {
            for class in 0..CLASSES {
                std::iter::from_fn(|| own.pop(class)).for_each(|block| self.push(class, block));
            }
            self.push(class_of(size_of::<Parked>()), home.cast());
        }
        true
    }

    fn new_memory(&mut self, length: usize) -> Option<Span> {
        let region = &mut shared().region;
        if region.length < length {
            let allocate = |length, align| {
                // SAFETY: the size is not zero.
                let start = unsafe { System.alloc(Layout::from_size_align(length, align).ok()?) };
                (!start.is_null()).then(|| Span {
                    start: with_huge_pages(start, length),
                    length,
                })
            };
            // Under a limit on address space, a region would take what the large blocks need.
            let whole = if is_address_space_short() {
                None
            } else {
                allocate(REGION, HUGE_PAGE)
            };
            let new = whole.or_else(|| allocate(length, GRAIN))?;
            self.scatter(std::mem::replace(region, new));
        }
        Some(Span {
            start: region.take(length)?,
            length,
        })
    }
}

/// Trades this thread's heap for the one that was parked longest. A block goes to the heap of the
/// thread that frees it, so a loop that builds modules on many threads and drops them on one calls
/// this in each round. Otherwise one heap would hoard them all, while the others took new memory.
pub(crate) fn rebalance() {
    with_heap(|heap| {
        let shared = shared();
        let mut home = shared.parked;
        // SAFETY: `Bequest` wrote each, and the lock keeps other threads from them.
        while let Some(parked) = unsafe { home.as_mut() } {
            std::mem::swap(heap, &mut parked.heap);
            home = parked.next;
        }
    })
}

fn is_address_space_short() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .is_some_and(|bytes| bytes < 16 * REGION as u64);
    #[cfg(not(target_os = "linux"))]
    false
}

/// Asks for huge pages in as much of a block of the system's as they fit in.
fn with_huge_pages(block: *mut u8, size: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        // Advice on whole small pages keeps the mapping in one piece, so that the system can still
        // move it.
        let start = block.map_addr(|address| address & !4095);
        let length = block.addr() + size - start.addr();
        // SAFETY: the advice changes nothing that the memory holds.
        _ = unsafe { rustix::mm::madvise(start.cast(), length, rustix::mm::Advice::LinuxHugepage) };
    }
    block
}

struct Allocator;

#[cfg_attr(target_os = "linux", global_allocator)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
static ALLOCATOR: OrExit<Allocator> = OrExit(Allocator);

/// `None` for a block that is the system's.
#[inline]
fn class_for(size: usize, align: usize) -> Option<usize> {
    (size <= LARGEST && align <= GRAIN).then(|| class_of(size))
}

// SAFETY: a layout says whether its block is the system's. Any other block is cut from a span or
// taken off a list, so nothing else has it, and it is at least as long as its class.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match class_for(layout.size(), layout.align()) {
            Some(class) => with_heap(|heap| heap.take(class)),
            // SAFETY: the caller's promises are passed on.
            None => with_huge_pages(unsafe { System.alloc(layout) }, layout.size()),
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises that the block has this layout, and is no longer used.
        unsafe {
            match class_for(layout.size(), layout.align()) {
                Some(class) => with_heap(|heap| heap.push(class, block)),
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let grows_in_place = |[old, new]: [usize; 2]| {
            let is_last = |chunk: &Span| chunk.start == block.wrapping_add(old);
            old < new
                && with_heap(|heap| is_last(&heap.chunk) && heap.chunk.take(new - old).is_some())
        };
        // SAFETY: the caller promises that the block has this layout, and that the size makes one
        // too.
        unsafe {
            match [layout.size(), size].map(|size| class_for(size, layout.align())) {
                [None, None] => with_huge_pages(System.realloc(block, layout, size), size),
                [Some(old), Some(new)]
                    if old == new || grows_in_place([old, new].map(size_of_class)) =>
                {
                    block
                }
                _ => {
                    let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !new.is_null() {
                        new.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    new
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_is_the_smallest_that_fits() {
        for size in (1..5000).chain(LARGEST - 100..=LARGEST) {
            let class = class_of(size);
            assert!(size_of_class(class) >= size && size_of_class(class).is_multiple_of(GRAIN));
            assert!(class == 0 || size_of_class(class - 1) < size);
        }
    }

    /// The tests of the command run on this allocator too.
    #[test]
    fn blocks_keep_their_contents_as_they_pass_between_threads() {
        let mut vectors = vec![Vec::<u8>::new(); 64];
        for round in 0..20 {
            let change = |(part, vectors): (usize, &mut [Vec<u8>])| {
                let mut random = fastrand::Rng::with_seed(2 * round + part as u64);
                for _ in 0..200 {
                    let (index, bits) = (random.usize(..vectors.len()), random.u32(1..22));
                    let (vector, mark) = (&mut vectors[index], (32 * part + index) as u8);
                    assert!(*vector == vec![mark; vector.len()]);
                    vector.resize(random.usize(..1 << bits), mark);
                    vector.shrink_to_fit();
                }
            };
            rebalance();
            std::thread::scope(|scope| {
                vectors
                    .chunks_mut(32)
                    .enumerate()
                    .for_each(|part| _ = scope.spawn(move || change(part)))
            });
        }
    }
}

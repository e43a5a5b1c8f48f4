//! Thread-local variables. The C library's are only for files that it has loaded.
//!
//! Code finds a variable by calling `__tls_get_addr`, which here is [`find_variable`]. A thread gets
//! its copy of a module's variables when it first asks for one. The copy is freed when the thread
//! ends, or some time after the module is dropped.

use std::alloc::{self, Layout as Extent};
use std::ffi::c_void;
use std::sync::{Arc, LazyLock, Weak};

use planish_ir::HashMap;

use super::layout::Layout;

/// glibc goes through the destructors of keys this many times, if they set values again.
const DESTRUCTOR_ROUNDS: u8 = 4;

/// The first values of a module's variables, in its mapping.
pub(super) struct Template {
    start: usize,
    extent: Extent,
    this: Weak<Template>,
}

/// One thread's variables of one module.
struct Block {
    /// It also keeps a later template from having the same address.
    template: Weak<Template>,
    start: *mut u8,
    extent: Extent,
}

#[derive(Default)]
struct Blocks {
    /// By the address of the template.
    of_modules: HashMap<usize, Block>,
    rounds_survived: u8,
}

/// Each thread's value is null, or a box of [`Blocks`]. Rust's own thread-local values end too early:
/// before the exit handlers and the destructors of other keys, which may use the variables.
static KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: the destructor takes what the key holds.
    let status = unsafe { libc::pthread_key_create(&mut key, Some(end_thread)) };
    assert!(status == 0, "there is no key for thread-local variables");
    key
});

unsafe extern "C" fn end_thread(value: *mut c_void) {
    // SAFETY: see `KEY`.
    let mut blocks = unsafe { Box::from_raw(value.cast::<Blocks>()) };
    blocks.rounds_survived += 1;
    if blocks.rounds_survived < DESTRUCTOR_ROUNDS {
        // SAFETY: see `KEY`.
        unsafe { libc::pthread_setspecific(*KEY, Box::into_raw(blocks).cast()) };
    }
}

impl Template {
    pub(super) fn of(layout: &Layout, base: usize) -> Option<Arc<Template>> {
        let size = layout.template.len();
        let extent = Extent::from_size_align(size, layout.template_align).ok()?;
        LazyLock::force(&KEY);
        Some(Arc::new_cyclic(|this| Template {
            start: base + layout.template.start,
            extent,
            this: this.clone(),
        }))
    }

    /// Its address.
    pub(super) fn copy_of_this_thread(&self) -> usize {
        // SAFETY: see `KEY`. Only this thread uses the box, and only here.
        let blocks = unsafe {
            let mut blocks = libc::pthread_getspecific(*KEY).cast::<Blocks>();
            if blocks.is_null() {
                blocks = Box::into_raw(Box::default());
                libc::pthread_setspecific(*KEY, blocks.cast());
            }
            &mut (*blocks).of_modules
        };
        let key = std::ptr::from_ref(self) as usize;
        if let Some(block) = blocks.get(&key) {
            return block.start as usize;
        }
        // Doing this only before the table would grow keeps the cost linear.
        if blocks.len() == blocks.capacity() {
            blocks.retain(|_, block| block.template.strong_count() > 0);
            blocks.reserve(blocks.len());
        }
        blocks.entry(key).or_insert(self.copy()).start as usize
    }

    fn copy(&self) -> Block {
        let size = self.extent.size();
        let extent = Extent::from_size_align(size.max(1), self.extent.align());
        let extent = extent.expect("it is smaller than 2 GB");
        // SAFETY: the size is not zero, and the template is mapped while its module is loaded.
        let start = unsafe {
            let start = alloc::alloc(extent);
            if start.is_null() {
                alloc::handle_alloc_error(extent);
            }
            start.copy_from_nonoverlapping(self.start as *const u8, size);
            start
        };
        Block {
            template: self.this.clone(),
            start,
            extent,
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this extent.
        unsafe { alloc::dealloc(self.start, self.extent) };
    }
}

/// What a slot holds for a variable.
#[repr(C)]
pub(super) struct Request<'t> {
    template: &'t Template,
    offset: usize,
}

/// The words of a [`Request`].
pub(super) fn request(template: &Arc<Template>, offset: usize) -> [[u8; 8]; 2] {
    [Arc::as_ptr(template) as usize, offset].map(usize::to_le_bytes)
}

pub(super) extern "C" fn find_variable(request: &Request) -> usize {
    request.template.copy_of_this_thread() + request.offset
}

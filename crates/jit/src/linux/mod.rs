//! The loader for x86-64 Linux, with glibc and GCC's unwinder.
//!
//! | File | Job |
//! |---|---|
//! | `layout` | Gives each section its offset in the mapping |
//! | `pages` | The mapping |
//! | `linker` | Binds the symbols, writes stubs, and applies the relocations |
//! | `host` | Finds symbols in the process and in shared libraries |
//! | `short_floats` | Conversions of `half` and `bfloat` that the system's library may lack |
//! | `threads` | Thread-local variables |
//! | `perf` | The list of functions for `perf` |

mod host;
mod layout;
mod linker;
mod pages;
mod perf;
mod short_floats;
mod threads;

use std::ffi::{c_char, c_int, c_void};
use std::mem::{ManuallyDrop, transmute};
use std::path::PathBuf;
use std::sync::Arc;

use planish_codegen::image::{Binding, Contents, Definition, Image, Section, SymbolKind};
use planish_ir::HashMap;

use self::host::Library;
use self::layout::Layout;
use self::linker::Linker;
use self::pages::Pages;
use self::threads::Template;
use crate::Options;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn __cxa_atexit(function: usize, argument: usize, owner: usize) -> c_int;
    /// Runs and forgets what was registered with `__cxa_atexit` for an owner.
    fn __cxa_finalize(owner: usize);
    fn __register_frame(entries: *const c_void);
    fn __deregister_frame(entries: *const c_void);
}

type Resolver = unsafe extern "C-unwind" fn() -> usize;
/// glibc passes `argc`, `argv` and `envp`.
type Constructor = unsafe extern "C-unwind" fn(c_int, *const *const c_char, *const *const c_char);

pub fn check_host() -> Result<(), String> {
    Ok(())
}

#[derive(Clone, Copy)]
enum Export {
    At(usize),
    /// At this offset in each thread's copy of the template.
    ThreadLocal(usize),
}

/// What the code needs for as long as it may run.
struct Storage {
    pages: Pages,
    template: Option<Arc<Template>>,
    _libraries: Vec<Library>,
}

/// A module in memory. Dropping it runs its destructors and frees it.
pub struct Loaded {
    storage: ManuallyDrop<Storage>,
    exports: HashMap<Box<[u8]>, Export>,
    /// The addresses of the tables that the unwinder has been given.
    unwind_tables: Vec<usize>,
    has_exit_handlers: bool,
    /// A thread may call into the module when it ends, and nothing can take that back.
    has_thread_exit_handlers: bool,
}

impl Loaded {
    /// Loads an image, and runs the resolvers of its ifuncs and its constructors.
    ///
    /// # Safety
    /// Those must be sound to run, as must the destructors and the libraries' own constructors.
    pub unsafe fn new(image: &Image, options: &Options) -> Result<Loaded, String> {
        let layout = Layout::of(image)?;
        // SAFETY: the caller vouches for the libraries.
        let open = |path: &PathBuf| unsafe { Library::open(path) };
        let libraries = options.libraries.iter().map(open);
        let libraries = libraries.collect::<Result<Vec<_>, _>>()?;
        let mut pages = Pages::new(layout.size, layout.align)?;
        let base = pages.start();
        let template = Template::of(&layout, base);

        let mut linker = Linker::new(image, &layout, pages.bytes_mut(), template.as_ref());
        linker.bind(|name| {
            (options.given)(name)
                .or_else(|| libraries.iter().find_map(|library| library.find(name)))
                .or_else(|| (options.may_use_host)(name).then(|| host::find(name))?)
        })?;
        linker.write_sections()?;
        let addresses = linker.into_addresses();
        pages.make_executable(layout.fixed_size)?;
        if options.writes_perf_map {
            perf::list_functions(image, &layout, base)?;
            pages.retire_addresses();
        }

        let mut loaded = Loaded {
            storage: ManuallyDrop::new(Storage {
                pages,
                template,
                _libraries: libraries,
            }),
            exports: exports(image, &layout, &addresses, base),
            unwind_tables: Vec::new(),
            has_exit_handlers: imports(image, &linker::NAMES_OF_OWNER),
            has_thread_exit_handlers: imports(
                image,
                &["__cxa_thread_atexit", "__cxa_thread_atexit_impl"],
            ),
        };
        // SAFETY: the image is linked, and the caller vouches for its code.
        unsafe { loaded.start(image, &layout) };
        Ok(loaded)
    }

    unsafe fn start(&mut self, image: &Image, layout: &Layout) {
        let base = self.storage.pages.start();
        for (section, offset) in layout.sections(image) {
            if section.contents == Contents::Unwinding {
                // SAFETY: the layout leaves zeros after the table, which end it.
                unsafe { __register_frame((base + offset) as _) };
                self.unwind_tables.push(base + offset);
            }
        }
        for (symbol, places) in image.symbols.iter().zip(&layout.symbols) {
            if let (SymbolKind::Resolver, Definition::At(place)) = (symbol.kind, symbol.definition)
            {
                let word = base + places.storage.expect("an ifunc has a word");
                // SAFETY: the symbol is at its resolver, and the word is among the variables.
                unsafe {
                    let resolver = transmute::<usize, Resolver>(base + layout.offset_of(place));
                    *(word as *mut usize) = resolver();
                }
            }
        }
        // They run in reverse, after all that the constructors register: at the drop, or at `exit`.
        for destructor in listed_functions(image, layout, base, Contents::Destructors) {
            // SAFETY: it is taken back before its code is freed.
            unsafe { __cxa_atexit(destructor, 0, base) };
            self.has_exit_handlers = true;
        }
        static NO_ARGUMENTS: [usize; 1] = [0];
        for contents in [Contents::EarlyConstructors, Contents::Constructors] {
            for address in listed_functions(image, layout, base, contents) {
                // SAFETY: the caller vouches for the constructors.
                unsafe {
                    let constructor = transmute::<usize, Constructor>(address);
                    constructor(0, NO_ARGUMENTS.as_ptr().cast(), environ);
                }
            }
        }
    }

    /// Of a function or a variable that is not local. A thread-local one is the calling thread's.
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        match *self.exports.get(name)? {
            Export::At(address) => Some(address),
            Export::ThreadLocal(offset) => {
                Some(self.storage.template.as_ref()?.copy_of_this_thread() + offset)
            }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.has_exit_handlers {
            // SAFETY: whoever loaded the module has vouched for its destructors.
            unsafe { __cxa_finalize(self.storage.pages.start()) };
        }
        if self.has_thread_exit_handlers {
            return;
        }
        for &table in &self.unwind_tables {
            // SAFETY: it was registered.
            unsafe { __deregister_frame(table as _) };
        }
        // SAFETY: nothing uses it after this.
        unsafe { ManuallyDrop::drop(&mut self.storage) };
    }
}

fn imports(image: &Image, names: &[&str]) -> bool {
    image.symbols.iter().any(|symbol| {
        let is_named = |name: &&str| name.as_bytes() == image.name(symbol.name);
        symbol.definition == Definition::Elsewhere && names.iter().any(is_named)
    })
}

fn exports(
    image: &Image,
    layout: &Layout,
    addresses: &[usize],
    base: usize,
) -> HashMap<Box<[u8]>, Export> {
    let mut exports = HashMap::default();
    for (symbol, &address) in image.symbols.iter().zip(addresses) {
        let is_defined = matches!(symbol.definition, Definition::At(_) | Definition::Common(_));
        if is_defined && matches!(symbol.binding, Binding::Global | Binding::Weak) {
            let export = match symbol.kind {
                SymbolKind::ThreadLocal => {
                    Export::ThreadLocal(address - base - layout.template.start)
                }
                _ => Export::At(address),
            };
            exports.insert(image.name(symbol.name).into(), export);
        }
    }
    exports
}

/// The entries of the lists of one kind, by rising priority. A list's name ends in its priority.
fn listed_functions(image: &Image, layout: &Layout, base: usize, contents: Contents) -> Vec<usize> {
    let priority = |section: &Section| {
        let suffix = image.name(section.name).rsplit(|&it| it == b'.').next()?;
        str::from_utf8(suffix).ok()?.parse::<u32>().ok()
    };
    let mut lists: Vec<_> = layout
        .sections(image)
        .filter(|(section, _)| section.contents == contents)
        .collect();
    lists.sort_by_key(|(section, _)| priority(section).unwrap_or(u32::MAX));
    let mut functions = Vec::new();
    for (section, offset) in lists {
        let entries = (base + offset) as *const usize;
        for index in 0..section.size as usize / size_of::<usize>() {
            // SAFETY: the entry is within the section.
            functions.push(unsafe { entries.add(index).read_unaligned() });
        }
    }
    functions.retain(|&function| function != 0);
    functions
}

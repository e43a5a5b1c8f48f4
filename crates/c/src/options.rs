//! The structs of options, and the reading of C's strings and arrays.

use std::ffi::{CStr, c_char};

/// # Safety
/// `first` points to `count` items that outlive the result, unless `count` is zero.
pub(crate) unsafe fn items<'a, Item>(first: *const Item, count: usize) -> &'a [Item] {
    if count == 0 {
        return &[];
    }
    // SAFETY: see above.
    unsafe { std::slice::from_raw_parts(first, count) }
}

/// # Safety
/// `text` is null or ends in NUL.
pub(crate) unsafe fn string(text: *const c_char) -> Option<String> {
    // SAFETY: see above.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

/// How to read a module. Each string may be NULL.
#[repr(C)]
pub struct ReadOptions {
    /// The name of the input, for errors and for `source_filename`.
    pub name: *const c_char,
    /// Takes the place of the module's target triple.
    pub triple: *const c_char,
    /// Takes the place of the module's data layout.
    pub data_layout: *const c_char,
    /// How many threads read the module and later work on it; 0 is one for each core.
    pub threads: usize,
    /// Does not check that the module is well formed, now or after passes.
    pub skip_verify: bool,
}

impl ReadOptions {
    pub(crate) unsafe fn convert(&self) -> planish::ReadOptions {
        let mut options = planish::ReadOptions::default();
        // SAFETY: the caller gives strings.
        let [name, triple, layout] =
            [self.name, self.triple, self.data_layout].map(|text| unsafe { string(text) });
        (options.name, options.triple, options.data_layout) =
            (name.unwrap_or_default(), triple, layout);
        (options.threads, options.verify) = (self.threads, !self.skip_verify);
        options
    }
}

/// How to link.
#[repr(C)]
pub struct LinkOptions {
    /// Takes only the definitions that the module declares, and what those need.
    pub only_needed: bool,
    /// Makes the definitions that are taken internal.
    pub internalize: bool,
    /// Lets the definitions that are taken replace the module's own, whatever their linkage.
    pub overriding: bool,
}

impl LinkOptions {
    pub(crate) fn convert(&self) -> planish::LinkOptions {
        let mut options = planish::LinkOptions::default();
        options.only_needed = self.only_needed;
        (options.internalize, options.overriding) = (self.internalize, self.overriding);
        options
    }
}

/// How to compile to SPIR-V. Each string may be NULL.
#[repr(C)]
pub struct SpirvOptions {
    /// The newest version to write, from "1.0" to "1.6", if the triple's is too new.
    pub max_version: *const c_char,
    /// The extensions that may be used, such as "all,-SPV_KHR_linkonce_odr".
    pub extensions: *const c_char,
    /// From 1 to 3, optimises first as "default<O1>" and so on do. 0 compiles the module as it is.
    pub level: u8,
    /// Above 0, the driver may fuse any product and sum; below 0, none. 0 leaves that to the
    /// module.
    pub contraction: i8,
    /// Gives text that `spirv-as` reads, in place of a binary.
    pub assembly: bool,
}

impl SpirvOptions {
    pub(crate) unsafe fn convert(&self) -> planish::SpirvOptions {
        let mut options = planish::SpirvOptions::default();
        // SAFETY: the caller gives strings.
        let [version, extensions] =
            [self.max_version, self.extensions].map(|text| unsafe { string(text) });
        (options.level, options.max_version) = (self.level, version);
        options.contraction = (self.contraction != 0).then_some(self.contraction > 0);
        options.extensions = extensions
            .unwrap_or_default()
            .split_terminator(',')
            .map(String::from)
            .collect();
        options
    }
}

/// What to interpret, and within which limits.
#[repr(C)]
pub struct RunOptions {
    /// The function to start at; NULL is "main".
    pub entry: *const c_char,
    /// The arguments of `main`, after `argv[0]`; or one for each parameter of another entry
    /// function.
    pub arguments: *const *const c_char,
    /// How many arguments there are.
    pub argument_count: usize,
    /// How many instructions the program may run; 0 is ten billion.
    pub max_steps: u64,
    /// How many bytes the program may have in use; 0 is 256 MiB.
    pub max_memory: u64,
}

impl RunOptions {
    pub(crate) unsafe fn convert(&self) -> planish::RunOptions {
        let mut options = planish::RunOptions::default();
        // SAFETY: the caller gives strings, and as many arguments as it says.
        unsafe {
            options.entry = string(self.entry).unwrap_or(options.entry);
            let arguments = items(self.arguments, self.argument_count).iter();
            options.arguments = arguments
                .map(|&argument| CStr::from_ptr(argument).to_bytes().into())
                .collect();
        }
        let or_default = |given: u64, default: u64| if given == 0 { default } else { given };
        options.steps = or_default(self.max_steps, options.steps);
        options.memory = or_default(self.max_memory, options.memory);
        options
    }
}

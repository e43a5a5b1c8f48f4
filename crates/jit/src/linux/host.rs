//! Finds symbols in the process and in shared libraries.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

/// Such a program has no table of its symbols, and a shared library would bring a second C library.
pub(super) const IS_STATIC: bool = cfg!(target_feature = "crt-static");

/// What compilers link without being asked. Each is opened when a name is first missed before it.
const RUNTIME_LIBRARIES: [&CStr; 4] = [
    c"libm.so.6",
    c"libgcc_s.so.1",
    c"libatomic.so.1",
    c"libstdc++.so.6",
];

/// The handle of an open library.
pub(super) struct Library(usize);

impl Library {
    /// # Safety
    /// Its constructors must be sound to run.
    pub(super) unsafe fn open(path: &Path) -> Result<Library, String> {
        let refuse = |cause| format!("the library '{}' cannot be opened: {cause}", path.display());
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|it| refuse(it.to_string()))?;
        // SAFETY: see above.
        unsafe { Library::open_named(&name) }.map_err(refuse)
    }

    unsafe fn open_named(name: &CStr) -> Result<Library, String> {
        if IS_STATIC {
            return Err("this program is linked statically".into());
        }
        // SAFETY: the name is a string, and after a failure there is a message.
        unsafe {
            match libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into()),
                handle => Ok(Library(handle)),
            }
        }
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<usize> {
        find_in(self.0 as _, name)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: it is open, and the code that used it is gone.
        unsafe { libc::dlclose(self.0 as _) };
    }
}

fn find_in(handle: *mut c_void, name: &[u8]) -> Option<usize> {
    if IS_STATIC {
        return None;
    }
    let text = CString::new(name).ok()?;
    // SAFETY: the handle is open, and the names are strings.
    let address = unsafe {
        match name {
            // What `__builtin_cpu_supports` reads is exported only under this version.
            b"__cpu_model" | b"__cpu_indicator_init" => {
                libc::dlvsym(handle, text.as_ptr(), c"GCC_4.8.0".as_ptr())
            }
            _ => libc::dlsym(handle, text.as_ptr()),
        }
    };
    (!address.is_null()).then_some(address as usize)
}

fn find_in_runtime(name: &[u8]) -> Option<usize> {
    static OPENED: [OnceLock<Option<Library>>; RUNTIME_LIBRARIES.len()] =
        [const { OnceLock::new() }; RUNTIME_LIBRARIES.len()];
    OPENED.iter().zip(RUNTIME_LIBRARIES).find_map(|(opened, file)| {
        // SAFETY: these are the system's own.
        let library = opened.get_or_init(|| unsafe { Library::open_named(file) }.ok());
        library.as_ref()?.find(name)
    })
}

pub(super) fn find(name: &[u8]) -> Option<usize> {
    find_in(libc::RTLD_DEFAULT, name)
        .or_else(|| find_in_runtime(name))
        .or_else(|| super::short_floats::find(name))
}

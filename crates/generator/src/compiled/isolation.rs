//! Runs machine code in a copy of this process, so that a crash or a hang is a failure like any
//! other, and can be shrunk.

#![allow(unsafe_code, reason = "it forks")]

/// Calls `work` with what `load` gives.
#[cfg(target_os = "linux")]
pub(super) fn run<Code>(
    load: impl FnOnce() -> Result<Code, String>,
    work: impl FnOnce(&Code) -> Result<(), String>,
) -> Result<(), String> {
    use std::io::{self, Read, Write};
    use std::sync::{PoisonError, RwLock};

    /// A trial takes microseconds.
    const CPU_SECONDS: u64 = 2;
    /// Loading and dropping code takes the unwinder's lock, and the copy must not find that taken.
    static UNWINDER: RwLock<()> = RwLock::new(());
    let shared = || UNWINDER.read().unwrap_or_else(PoisonError::into_inner);

    let code = {
        let _guard = shared();
        load()?
    };
    let (child, mut reader) = {
        let _guard = UNWINDER.write().unwrap_or_else(PoisonError::into_inner);
        let (reader, mut writer) = io::pipe().map_err(|cause| cause.to_string())?;
        // SAFETY: the copy takes no lock but the allocator's, which the C library hands over free,
        // and it never returns.
        unsafe {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error().to_string()),
                0 => {
                    for (resource, limit) in
                        [(libc::RLIMIT_CPU, CPU_SECONDS), (libc::RLIMIT_CORE, 0)]
                    {
                        let (rlim_cur, rlim_max) = (limit as _, limit as _);
                        libc::setrlimit(resource, &libc::rlimit { rlim_cur, rlim_max });
                    }
                    let outcome =
                        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&code)));
                    if let Err(cause) = outcome.unwrap_or(Err("the comparison has crashed".into()))
                    {
                        _ = writer.write_all(cause.as_bytes());
                    }
                    libc::_exit(0)
                }
                child => (child, reader),
            }
        }
    };
    let (mut message, mut status) = (String::new(), 0);
    let reading = reader.read_to_string(&mut message);
    // SAFETY: it is this thread's child.
    unsafe { libc::waitpid(child, &mut status, 0) };
    let _guard = shared();
    drop(code);
    reading.map_err(|cause| cause.to_string())?;
    match status {
        0 if message.is_empty() => Ok(()),
        0 => Err(message),
        _ => Err(format!(
            "the code ends with signal {}",
            libc::WTERMSIG(status)
        )),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn run<Code>(
    load: impl FnOnce() -> Result<Code, String>,
    work: impl FnOnce(&Code) -> Result<(), String>,
) -> Result<(), String> {
    work(&load()?)
}

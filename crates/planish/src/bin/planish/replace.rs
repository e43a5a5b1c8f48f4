//! Gives a regular file new contents, whole or not at all.
//!
//! The contents go to a temporary file, which is renamed. Where that would not do what writing to
//! the file does, as for one with several names or one that is mounted, they are copied over the
//! old ones instead.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::NamedTempFile;

/// How many symbolic links are followed, as on Linux.
const MOST_LINKS: usize = 40;

/// Holds back the signals that end the process, for as long as a file is incomplete.
struct Signals {
    /// Whether signals take their usual course.
    open: Arc<AtomicBool>,
    /// The one that was held back, or zero.
    held: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals {
        open: Arc::new(true.into()),
        held: Arc::default(),
    };
    for signal in [SIGINT, SIGTERM] {
        _ = signal_hook::flag::register_conditional_default(signal, signals.open.clone());
        _ = signal_hook::flag::register_usize(signal, signals.held.clone(), signal as usize);
    }
    signals
});

fn check_signals() -> io::Result<()> {
    match SIGNALS.held.load(Ordering::SeqCst) {
        0 => Ok(()),
        _ => Err(io::ErrorKind::Interrupted.into()),
    }
}

/// `is_only_copy` says that the old contents cannot be made again. They then stay on the disk until
/// the new ones are there.
pub(crate) fn replace(
    path: &Path,
    is_only_copy: bool,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    // The file that a link leads to is replaced, whether or not it exists yet.
    let follow = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(std::path::absolute(path)?), follow);
    let target = chain.take(MOST_LINKS).last().unwrap_or_default();
    // A rename would also replace a file that may not be written.
    let old = match File::options().write(true).open(&target) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        opened => Some(opened?),
    };

    SIGNALS.open.store(false, Ordering::SeqCst);
    let outcome = write_whole(&target, old, is_only_copy, write);
    #[cfg(target_os = "linux")]
    crate::allocator::remove_if_exhausted(None);
    SIGNALS.open.store(true, Ordering::SeqCst);
    match SIGNALS.held.load(Ordering::SeqCst) {
        0 => outcome,
        signal => signal_hook::low_level::emulate_default_handler(signal as i32).and(outcome),
    }
}

fn write_whole(
    target: &Path,
    old: Option<File>,
    is_only_copy: bool,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    let create = |path: &Path| {
        #[cfg(target_os = "linux")]
        crate::allocator::remove_if_exhausted(Some(path));
        File::create_new(path)
    };
    let temporary = tempfile::Builder::new()
        .prefix(".planish")
        .make_in(folder, create);
    let Some(mut old) = old else {
        let mut temporary = temporary?;
        write(temporary.as_file_mut())?;
        check_signals()?;
        return temporary
            .persist(target)
            .map(drop)
            .map_err(|failure| failure.error);
    };
    let Ok(mut temporary) = temporary else {
        // The file may be written, though its folder may not.
        let mut contents = Vec::new();
        write(&mut contents)?;
        return overwrite(&mut old, &contents, is_only_copy);
    };

    let metadata = old.metadata()?;
    let may_rename = take_identity(&temporary, &metadata);
    temporary
        .as_file()
        .set_permissions(metadata.permissions())?;
    write(temporary.as_file_mut())?;
    if is_only_copy {
        temporary.as_file().sync_all()?;
    }
    check_signals()?;
    if may_rename {
        match temporary.persist(target) {
            Ok(_) => return Ok(()),
            Err(failure) => temporary = failure.file,
        }
    }
    // Until this is done, the temporary file is a second copy.
    overwrite(&mut old, &fs::read(temporary.path())?, is_only_copy)
}

/// Gives the new file the owner of the old one, and says whether it can then stand for it.
#[cfg(unix)]
fn take_identity(new: &NamedTempFile, old: &Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    old.nlink() == 1 && fchown(new, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn take_identity(_: &NamedTempFile, _: &Metadata) -> bool {
    true
}

/// What is beyond the old end goes first, so that a full disk is met before any old byte is lost.
fn overwrite(file: &mut File, contents: &[u8], is_only_copy: bool) -> io::Result<()> {
    check_signals()?;
    let old_length = file.seek(SeekFrom::End(0))?;
    let (head, tail) = contents.split_at(contents.len().min(old_length as usize));
    if let Err(cause) = file.write_all(tail) {
        _ = file.set_len(old_length);
        return Err(cause);
    }
    file.rewind()?;
    file.write_all(head)?;
    file.set_len(contents.len() as u64)?;
    if is_only_copy {
        file.sync_all()
    } else {
        Ok(())
    }
}

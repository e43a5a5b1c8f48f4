//! Input and output. `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use planish::{Error, Module, ReadOptions};
use signal_hook::consts::{SIGINT, SIGTERM};

pub(crate) fn is_standard(path: &Path) -> bool {
    path == "-"
}

/// The name of an input in messages.
pub(crate) fn input_name(path: &Path) -> String {
    if is_standard(path) { "<stdin>".into() } else { path.display().to_string() }
}

/// The contents of a file. A regular one is mapped, which costs a third of copying it.
pub(crate) fn contents(path: &Path) -> Result<Box<dyn AsRef<[u8]>>, Error> {
    let drain = |source: &mut dyn Read| -> io::Result<Box<dyn AsRef<[u8]>>> {
        let mut bytes = Vec::new();
        source.read_to_end(&mut bytes).map(|_| Box::new(bytes) as _)
    };
    let load = || {
        if is_standard(path) {
            return drain(&mut io::stdin());
        }
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return drain(&mut file);
        }
        #[allow(unsafe_code)]
        // SAFETY: as with any compiler, the file must not be rewritten while it is read. The map is
        // dropped before planish writes anything.
        let map = unsafe { memmap2::Mmap::map(&file)? };
        Ok(Box::new(map))
    };
    load().map_err(|cause| Error::in_file(input_name(path), cause))
}

/// The flags of every tool that reads a module.
#[derive(clap::Args)]
pub(crate) struct Reading {
    /// Take this target triple in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    pub(crate) mtriple: Option<String>,
    /// Take this data layout in place of the module's
    #[arg(long, value_name = "LAYOUT")]
    data_layout: Option<String>,
    /// Do not check that the input and the output are well formed
    #[arg(long)]
    pub(crate) disable_verify: bool,
    /// How many threads to use; 0 is one for each core. The output does not depend on it
    #[arg(short = 'j', long, value_name = "COUNT", default_value_t = 0)]
    threads: usize,
}

impl Reading {
    /// Reads a module, and prints its warnings.
    pub(crate) fn module(&self, path: &Path) -> Result<Module, Error> {
        self.module_from(path, (*contents(path)?).as_ref())
    }

    /// Like [`Reading::module`], with the contents of the file.
    pub(crate) fn module_from(&self, path: &Path, bytes: &[u8]) -> Result<Module, Error> {
        Module::read(bytes, &self.options(path)).inspect(|module| warn(module.name(), module.warnings()))
    }

    pub(crate) fn options(&self, path: &Path) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.name = input_name(path);
        (options.triple, options.data_layout) = (self.mtriple.clone(), self.data_layout.clone());
        (options.threads, options.verify) = (self.threads, !self.disable_verify);
        options
    }
}

/// Like `eprint!`, with colours only on a terminal. A message that cannot be written does not stop the work.
macro_rules! tell {
    ($($format:tt)*) => {
        _ = std::io::Write::write_all(&mut anstream::stderr(), format!($($format)*).as_bytes())
    };
}
pub(crate) use tell;

pub(crate) fn warn(name: &str, warnings: &[String]) {
    warnings.iter().for_each(|warning| tell!("{name}: warning: {warning}\n"));
}

pub(crate) fn print(text: &[u8]) -> Result<(), Error> {
    write(Path::new("-"), |sink| sink.write_all(text))
}

/// Calls `write` to fill a file. A regular file is replaced whole, or not at all.
pub(crate) fn write(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Error> {
    deliver(path, false, write)
}

/// Like [`write`], for a file that cannot be made again: the old one stays until the new one is on the disk.
pub(crate) fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    deliver(path, true, |sink| sink.write_all(bytes))
}

fn deliver(
    path: &Path,
    is_durable: bool,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Error> {
    let outcome = match fs::metadata(path) {
        _ if is_standard(path) => write(&mut io::stdout()).and_then(|()| io::stdout().flush()),
        // These lead to what is open already, such as a redirected `/dev/stdout`.
        Ok(old)
            if !old.is_file()
                || ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
                    .iter()
                    .any(|open| path.starts_with(open)) =>
        {
            File::options().append(true).open(path).and_then(|mut file| write(&mut file))
        }
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        old => replace(path, old.ok(), is_durable, write),
    };
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::from_io(if is_standard(path) { Path::new("<stdout>") } else { path }.display(), cause))
        }
        _ => Ok(()),
    }
}

/// Holds back the signals that end the process, for as long as a temporary file exists.
struct Signals {
    /// Whether signals take their usual course.
    open: Arc<AtomicBool>,
    /// The one that was held back, or zero.
    held: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { open: Arc::new(true.into()), held: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        _ = signal_hook::flag::register_conditional_default(signal, signals.open.clone());
        _ = signal_hook::flag::register_usize(signal, signals.held.clone(), signal as usize);
    }
    signals
});

/// Renaming over a file makes ext4 write the new one to the disk at once. Exchanging the two does not.
#[cfg(target_os = "linux")]
fn exchange(first: &Path, second: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn exchange(_: &Path, _: &Path) -> bool {
    false
}

/// As far as the user may: only root gives a file away, but a member of its group can keep that.
#[cfg(unix)]
fn keep_owner(new: &File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
}

fn replace(
    path: &Path,
    old: Option<fs::Metadata>,
    is_durable: bool,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    // The file that a link leads to is replaced, whether or not it exists yet.
    let follow = |link: &std::path::PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    let target =
        std::iter::successors(Some(std::path::absolute(path)?), follow).take(40).last().unwrap_or_default();
    SIGNALS.open.store(false, Ordering::SeqCst);
    let outcome = (|| {
        let folder = target.parent().unwrap_or(&target);
        let mut temporary =
            tempfile::Builder::new().prefix(".planish").make_in(folder, |path| File::create_new(path))?;
        if let Some(old) = old {
            #[cfg(unix)]
            keep_owner(temporary.as_file(), &old);
            temporary.as_file().set_permissions(old.permissions())?;
        }
        write(temporary.as_file_mut())?;
        if is_durable {
            temporary.as_file().sync_data()?;
        }
        match SIGNALS.held.load(Ordering::SeqCst) {
            // The temporary name then has the old file, and goes with it.
            0 if exchange(temporary.path(), &target) => Ok(()),
            0 => temporary.persist(&target).map(drop).map_err(|failure| failure.error),
            _ => Err(io::ErrorKind::Interrupted.into()),
        }
    })();
    SIGNALS.open.store(true, Ordering::SeqCst);
    match SIGNALS.held.load(Ordering::SeqCst) {
        0 => outcome,
        signal => signal_hook::low_level::emulate_default_handler(signal as i32).and(outcome),
    }
}

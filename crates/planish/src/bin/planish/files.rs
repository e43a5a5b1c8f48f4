//! Input and output. `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use planish::{Error, Module, ReadOptions};

use crate::replace::replace;

pub(crate) fn is_standard(path: &Path) -> bool {
    path == "-"
}

/// The name of an input in messages.
pub(crate) fn input_name(path: &Path) -> String {
    if is_standard(path) {
        "<stdin>".into()
    } else {
        path.display().to_string()
    }
}

/// The files that have been read, by their [`identity`].
static INPUTS: Mutex<Vec<(u64, u64)>> = Mutex::new(Vec::new());

#[cfg(unix)]
fn identity(file: &fs::Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// Here any file may be an input.
#[cfg(not(unix))]
fn identity(_: &fs::Metadata) -> (u64, u64) {
    (0, 0)
}

fn note_input(file: &fs::Metadata) {
    INPUTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(identity(file));
}

fn is_input(file: &fs::Metadata) -> bool {
    INPUTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .contains(&identity(file))
}

/// The contents of a file. A regular one is mapped, which costs a third of copying it.
pub(crate) fn contents(path: &Path) -> Result<Box<dyn AsRef<[u8]>>, Error> {
    let drain = |source: &mut dyn Read| -> io::Result<Box<dyn AsRef<[u8]>>> {
        let mut bytes = Vec::new();
        // One byte more than the limit is enough for the reader to refuse it.
        source
            .take(planish_ir::limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map(|_| Box::new(bytes) as _)
    };
    let load = || {
        if is_standard(path) {
            if let Ok(redirected) = fs::metadata("/dev/stdin") {
                note_input(&redirected);
            }
            return drain(&mut io::stdin());
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        note_input(&metadata);
        if !metadata.is_file() {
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
        Module::read(bytes, &self.options(path))
            .inspect(|module| warn(module.name(), module.warnings()))
    }

    pub(crate) fn options(&self, path: &Path) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.name = input_name(path);
        (options.triple, options.data_layout) = (self.mtriple.clone(), self.data_layout.clone());
        (options.threads, options.verify) = (self.threads, !self.disable_verify);
        options
    }
}

/// Like `eprint!`, with colours only on a terminal. A message that cannot be written does not stop
/// the work.
macro_rules! tell {
    ($($format:tt)*) => {
        _ = std::io::Write::write_all(&mut anstream::stderr(), format!($($format)*).as_bytes())
    };
}
pub(crate) use tell;

pub(crate) fn warn(name: &str, warnings: &[String]) {
    warnings
        .iter()
        .for_each(|warning| tell!("{name}: warning: {warning}\n"));
}

pub(crate) fn print(text: &[u8]) -> Result<(), Error> {
    write(Path::new("-"), |sink| sink.write_all(text))
}

/// Calls `write` to fill a file. A regular file is replaced whole, or not at all.
pub(crate) fn write(
    path: &Path,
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
            File::options()
                .append(true)
                .open(path)
                .and_then(|mut file| write(&mut file))
        }
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
        old => replace(path, old.is_ok_and(|old| is_input(&old)), write),
    };
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::from_io(
            if is_standard(path) {
                Path::new("<stdout>")
            } else {
                path
            }
            .display(),
            cause,
        )),
        _ => Ok(()),
    }
}

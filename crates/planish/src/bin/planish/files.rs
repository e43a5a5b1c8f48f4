//! Input and output. `-` is standard input or output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use planish::{Error, Module, ReadOptions};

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
        let mut options = ReadOptions::default();
        options.name = input_name(path);
        (options.triple, options.data_layout) = (self.mtriple.clone(), self.data_layout.clone());
        (options.threads, options.verify) = (self.threads, !self.disable_verify);
        let module = Module::read((*contents(path)?).as_ref(), &options)?;
        module.warnings().iter().for_each(|warning| eprintln!("{}: warning: {warning}", options.name));
        Ok(module)
    }
}

/// Calls `write` to fill a file. A regular file is replaced whole, or not at all.
pub(crate) fn write(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), Error> {
    let outcome = match fs::metadata(path) {
        _ if is_standard(path) => write(&mut io::stdout()).and_then(|()| io::stdout().flush()),
        Ok(device) if !device.is_file() => File::create(path).and_then(|mut file| write(&mut file)),
        old => replace(path, old.ok(), write),
    };
    match outcome {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::in_file(if is_standard(path) { Path::new("<stdout>") } else { path }.display(), cause))
        }
        _ => Ok(()),
    }
}

fn replace(
    path: &Path,
    old: Option<fs::Metadata>,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let target = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    let mut temporary =
        tempfile::Builder::new().prefix(".planish").make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    write(temporary.as_file_mut())?;
    temporary.persist(target).map(drop).map_err(|failure| failure.error)
}

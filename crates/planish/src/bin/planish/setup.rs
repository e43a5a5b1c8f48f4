//! The subcommands that fit planish into a system: links, completions and the manual page.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs, io};

use clap::CommandFactory;
use planish::Error;

use crate::flags::LINKS;
use crate::{Tool, files};

/// Make links named opt, llc, llvm-as and so on, through which planish is that tool
#[derive(clap::Args)]
pub(crate) struct InstallLinks {
    /// The folder for the links; put it first in PATH
    folder: PathBuf,
    /// Replace files that are there
    #[arg(short, long)]
    force: bool,
}

#[cfg(not(unix))]
use std::fs::hard_link as link;
#[cfg(unix)]
use std::os::unix::fs::symlink as link;

impl InstallLinks {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let program = env::current_exe()
            .and_then(fs::canonicalize)
            .map_err(|cause| Error::new(cause.to_string()))?;
        fs::create_dir_all(&self.folder)
            .map_err(|cause| Error::in_file(self.folder.display(), cause))?;
        let paths = LINKS.iter().map(|link| {
            self.folder
                .join(link.0)
                .with_extension(env::consts::EXE_EXTENSION)
        });
        let paths: Vec<_> = paths
            .filter(|path| !path.canonicalize().is_ok_and(|target| target == program))
            .collect();
        if let Some(taken) = paths
            .iter()
            .find(|path| !self.force && path.symlink_metadata().is_ok())
        {
            return Err(Error::in_file(
                taken.display(),
                "another file is there; --force replaces it",
            ));
        }
        for path in paths {
            _ = fs::remove_file(&path);
            link(&program, &path).map_err(|cause| Error::in_file(path.display(), cause))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Print the completion script for a shell
#[derive(clap::Args)]
pub(crate) struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Tool::command(), "planish", &mut script);
        files::print(&script).map(|()| ExitCode::SUCCESS)
    }
}

/// Write the manual pages: planish.1, planish-opt.1 and so on
#[derive(clap::Args)]
pub(crate) struct Manual {
    /// The folder for the pages, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Manual {
    pub(crate) fn run(self) -> Result<ExitCode, Error> {
        let written: io::Result<()> = fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Tool::command(), &self.folder));
        written
            .map(|()| ExitCode::SUCCESS)
            .map_err(|cause| Error::in_file(self.folder.display(), cause))
    }
}

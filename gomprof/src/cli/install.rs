//! `gomprof install`.

use super::{Cli, say};
use crate::install::{self, Prefix};
use anyhow::{Context, Result};
use clap::{Args, CommandFactory, ValueHint};
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Install {
    /// Where to put bin, include, lib and share, such as ~/.local or /usr/local
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    prefix: PathBuf,
}

impl Install {
    pub fn run(self) -> Result<()> {
        let root = absolute(&self.prefix)?;
        install::install(&Prefix::new(root.clone())?, Cli::command())?;
        say(format!("installed {}", root.join("bin/gomprof").display()));
        Ok(())
    }
}

/// The shells leave the tilde of `--prefix=~/.local` as it is.
fn absolute(typed: &Path) -> Result<PathBuf> {
    let path = match typed.strip_prefix("~") {
        Ok(rest) => dirs::home_dir().context("HOME is not set")?.join(rest),
        Err(_) => typed.into(),
    };
    std::path::absolute(path).context("cannot find the current folder")
}

//! Man pages and shell completions, made from the definition of the command line.

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use std::io;

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/gomprof"),
    (Shell::Zsh, "share/zsh/site-functions/_gomprof"),
    (Shell::Fish, "share/fish/vendor_completions.d/gomprof.fish"),
];

/// Each file's path under the prefix, and its contents.
pub fn files(command: Command) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for (shell, path) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command.clone(), "gomprof", &mut script);
        files.push((path.into(), script));
    }
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
    for page in [&command].into_iter().chain(subcommands) {
        let man = Man::new(page.clone()).source(concat!("gomp-rs ", env!("CARGO_PKG_VERSION")));
        let mut text = Vec::new();
        man.render(&mut text)?;
        // The examples are in columns, which filling would spoil.
        let text = String::from_utf8_lossy(&text).replace("EXTRA\nExamples:", "EXAMPLES\n.nf");
        let path = format!("share/man/man1/{}", man.get_filename());
        files.push((path, text.into_bytes()));
    }
    Ok(files)
}

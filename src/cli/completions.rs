//! `passk completions`.

use clap::Args;
use clap_complete::Shell;

use super::output::to_stdout;
use crate::error::Result;

/// Print a completion script for your shell
#[derive(Args)]
#[command(after_help = "Examples:
  passk completions bash > ~/.local/share/bash-completion/completions/passk
  passk completions zsh > ~/.zfunc/_passk")]
pub struct CompletionsCommand {
    /// The shell
    shell: Shell,
}

impl CompletionsCommand {
    /// Prints the script for `command`, which is passk's own.
    pub fn run(self, mut command: clap::Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "passk", &mut script);
        to_stdout(|out| Ok(out.write_all(&script)?))
    }
}

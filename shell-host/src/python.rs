//! What `shell-python` needs of this crate. No other program may use it: any release can change it.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{CommandFactory, FromArgMatches};
use qnnscope_analysis::{Error, Result, Workspace};

use crate::command::Command;
use crate::itself::{SCRIPT, Script};
use crate::reply::Reply;

/// The ids of `-o` and `--pairs`. To write safely, the program takes over the signals of its process.
const WRITING_FLAGS: [&str; 2] = ["targets", "pairs"];

/// Is the program, in a process that `python` started on `script`. It returns the exit status.
pub fn main(python: PathBuf, script: PathBuf, words: &[OsString]) -> u8 {
    SCRIPT.get_or_init(|| Script { python, path: script });
    let exit = crate::run(words);
    // Only an executable's own runtime does this. A reader that has gone is no failure.
    let _ = std::io::stdout().flush();
    exit as u8
}

/// This machine's files.
pub fn disk() -> Workspace {
    crate::disk::disk().clone()
}

/// What a command says to a caller in this process.
pub struct Answered {
    /// What `--reply` prints.
    pub reply: String,
    /// Whether the program would exit with 0.
    pub passed: bool,
    /// What it would print to stderr.
    pub warnings: Vec<String>,
}

/// Answers a command line here. `None` if it writes files or runs a model, and so needs a process of its own.
pub fn ask(words: &[OsString], workspace: &Workspace) -> Option<Answered> {
    let refused = |error| Answered { reply: Reply::error(&error).to_text(), passed: false, warnings: Vec::new() };
    answer(words, workspace).unwrap_or_else(|error| Some(refused(error)))
}

fn answer(words: &[OsString], workspace: &Workspace) -> Result<Option<Answered>> {
    let matches = parser_for(words).try_get_matches_from(words).map_err(bad_usage)?;
    let (_, arguments) = matches.subcommand().expect("the parser requires a command");
    if arguments.ids().any(|id| WRITING_FLAGS.contains(&id.as_str())) {
        return Ok(None);
    }
    let command = Command::from_arg_matches(&matches).map_err(bad_usage)?;
    let Some(answer) = command.answer(workspace).transpose()? else { return Ok(None) };
    let reply = Reply::answer(&answer.report(), arguments.get_flag("all")).map_err(Error::usage)?;
    Ok(Some(Answered { reply: reply.to_text(), passed: answer.passed(), warnings: answer.warnings() }))
}

/// Describing every command anew is a large part of a small call, so the one that `words` name is copied from a cache.
fn parser_for(words: &[OsString]) -> clap::Command {
    static PROGRAM: LazyLock<clap::Command> = LazyLock::new(Command::command);
    let named = words.get(1).and_then(|name| PROGRAM.find_subcommand(name));
    match named {
        Some(command) if !reads_the_environment(command) => clap::Command::new("qnnscope").subcommand(command.clone()),
        _ => Command::command(),
    }
}

/// clap reads a flag's variable when the flag is described, so a cached command would miss a change to `os.environ`.
fn reads_the_environment(command: &clap::Command) -> bool {
    command.get_arguments().any(|argument| argument.get_env().is_some())
}

/// The parser's first paragraph, and a flag that it suggests. The rest is about the shell's syntax.
fn bad_usage(error: clap::Error) -> Error {
    let text = error.render().to_string();
    let fault = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    match error.get(clap::error::ContextKind::SuggestedArg) {
        Some(flag) => Error::usage(fault).next(format_args!("The nearest is {flag}.")),
        None => Error::usage(fault),
    }
}

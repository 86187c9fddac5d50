//! Runs a list of command lines in a folder, and writes down all that a user would get.

use std::path::Path;
use std::process::Output;

use super::{Run, files, steady};

/// The lines of a list, without its comments and blank lines.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Runs one line, whose words hold no spaces. Of the caller's settings, only those in `keep` reach it.
pub(crate) fn run(folder: &Path, line: &str, keep: &[&str]) -> Output {
    let mut command = Run::new(&[]).within(folder).0;
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_setting = ["QNN", "ORT_", "ANDROID_", "CLICOLOR"].iter().any(|start| text.starts_with(start));
        if is_setting && !keep.contains(&&*text) {
            command.env_remove(&name);
        }
    }
    command.env("COLUMNS", "120").env("ADB", "no-such-adb");
    command.args(line.split_whitespace()).output().unwrap()
}

/// A line's exit code, what it printed, and the files that it left in `out/`, which is then emptied.
/// `redact` takes out of the standard output what differs from run to run.
pub(crate) fn of_line(folder: &Path, line: &str, keep: &[&str], redact: fn(&str) -> String) -> String {
    let out = folder.join("out");
    std::fs::create_dir_all(&out).unwrap();
    let output = run(folder, line, keep);

    let mut text = format!("$ qnnscope {line}\n");
    let printed = redact(&String::from_utf8_lossy(&output.stdout));
    match serde_json::from_str(&printed) {
        Ok(value) => text += &(steady::json(value) + "\n"),
        Err(_) => text += &printed,
    }
    for message in String::from_utf8_lossy(&output.stderr).lines() {
        text += &format!("stderr: {message}\n");
    }
    text += &format!("exit {}\n", output.status.code().expect("a signal ended it"));
    if out.read_dir().unwrap().next().is_some() {
        for path in files(&out, |_| true) {
            let name = path.strip_prefix(folder).unwrap().to_str().unwrap();
            text += &format!("--- {name}\n{}\n", steady::file(name, &std::fs::read(&path).unwrap()));
        }
    }
    std::fs::remove_dir_all(out).unwrap();
    text.replace(folder.canonicalize().unwrap().to_str().unwrap(), "[folder]")
}

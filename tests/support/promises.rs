//! Holds the exit codes and JSON keys to the lists in `tests/released`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::{project, transcript};

/// The types seen at each place, which is a command and a path such as `.graphs[].name`.
type Keys = BTreeMap<String, BTreeSet<String>>;

fn collect(place: &str, value: &Value, keys: &mut Keys) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(text) if ["inf", "-inf", "nan"].contains(&text.as_str()) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| collect(&format!("{place}[]"), item, keys));
            "list"
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| collect(&format!("{place}.{key}"), member, keys));
            "object"
        }
    };
    keys.entry(place.to_owned()).or_default().insert(kind.to_owned());
}

fn read_keys(text: &str) -> Keys {
    let entry = |line: &str| {
        let (place, kinds) = line.rsplit_once(": ").unwrap();
        (place.to_owned(), kinds.split(' ').map(str::to_owned).collect())
    };
    transcript::entries(text).map(entry).collect()
}

/// Whether a value is null depends on the answer, which may be corrected. Its type otherwise may not change.
fn breaks(released: &Keys, found: &Keys) -> Vec<String> {
    let not_null = |kinds: &BTreeSet<String>| Vec::from_iter(kinds.iter().filter(|kind| *kind != "null").cloned());
    let mut breaks = Vec::new();
    for (place, kinds) in released {
        let promised = not_null(kinds);
        match found.get(place).map(not_null) {
            None => breaks.push(format!("{place} is gone")),
            Some(now) if !promised.is_empty() && now != promised => {
                breaks.push(format!("{place} was {promised:?}, and is {now:?}"));
            }
            Some(_) => {}
        }
    }
    breaks
}

/// Runs each line of `NAME.exits.txt` in `folder`, and looks for every key of `NAME.keys.txt`.
pub(crate) fn assert_kept(name: &str, folder: &Path, keep: &[&str]) {
    let list = |ending: &str| project(&format!("tests/released/{name}.{ending}.txt"));
    let mut found = Keys::new();
    for entry in transcript::entries(&std::fs::read_to_string(list("exits")).unwrap()) {
        let (code, line) = entry.split_once(' ').unwrap();
        std::fs::create_dir(folder.join("out")).unwrap();
        let output = transcript::run(folder, line, keep);
        std::fs::remove_dir_all(folder.join("out")).unwrap();
        assert_eq!(output.status.code(), code.parse().ok(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
        if line.ends_with("--json") && !output.stdout.is_empty() {
            let command = line.split(' ').next().unwrap();
            collect(command, &serde_json::from_slice(&output.stdout).unwrap(), &mut found);
        }
    }

    let released = read_keys(&std::fs::read_to_string(list("keys")).unwrap());
    let breaks = breaks(&released, &found);
    assert!(breaks.is_empty(), "Released JSON keys must stay, with their types:\n{}", breaks.join("\n"));
    // This comes after the check, so it can only add to the list.
    if std::env::var_os("QNNSCOPE_RELEASE_KEYS").is_some() {
        let line =
            |(place, kinds): (String, BTreeSet<String>)| format!("{place}: {}\n", Vec::from_iter(kinds).join(" "));
        std::fs::write(list("keys"), String::from_iter(found.into_iter().map(line))).unwrap();
    } else {
        assert!(!released.is_empty());
    }
}

#[test]
fn a_key_may_be_added_but_not_removed_or_retyped() {
    let released = read_keys("x.runs: integer\nx.ops[].name: null string\nx.origin: null");
    let breaks_in = |value| {
        let mut found = Keys::new();
        collect("x", &value, &mut found);
        breaks(&released, &found)
    };
    assert!(breaks_in(serde_json::json!({"runs": 1, "ops": [{"name": "a"}], "origin": {}, "new": 1})).is_empty());
    assert_eq!(
        breaks_in(serde_json::json!({"runs": 1.5, "ops": [{"title": "a"}], "origin": null})),
        ["x.ops[].name is gone", r#"x.runs was ["integer"], and is ["number"]"#]
    );
}

//! An AutoTVM tuning log: one trial a line. Each task becomes an operator with its best time.

use indexmap::IndexMap;
use qnnscope_core::model::{Batch, EventSink, Phase, Unit};
use qnnscope_core::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::model::detail;
use crate::model::recording::{Recording, Source};
use crate::text::{counted, listed};

#[derive(Deserialize)]
struct Trial {
    /// The target, the task's name and its arguments.
    input: (String, String, Vec<Value>, IgnoredAny),
    /// Seconds for each repeat, and an error number.
    result: (Vec<f64>, i64, IgnoredAny, IgnoredAny),
}

#[derive(Default)]
struct Task {
    kind: String,
    best_seconds: Option<f64>,
    trials: usize,
    failed: usize,
}

pub(super) fn read(text: &str, recording: &mut Recording) -> Result<()> {
    let mut tasks = IndexMap::<(String, String), Task>::new();
    let uncommented: String =
        text.split_inclusive('\n').map(|line| if line.starts_with('#') { "\n" } else { line }).collect();
    crate::load::json::check_limits(&uncommented)?;
    for trial in serde_json::Deserializer::from_str(&uncommented).into_iter::<Trial>() {
        match trial {
            Ok(Trial { input: (target, kind, arguments, _), result: (seconds, error, ..) }) => {
                let name = format!("{kind}({})", arguments.iter().map(spelled).collect::<Vec<_>>().join(", "));
                tasks.entry((target, name)).or_insert_with(|| Task { kind, ..Task::default() }).add(&seconds, error);
            }
            Err(error) if error.is_eof() => recording.partial = true,
            Err(error) => {
                return Err(Error::BadLine {
                    line: error.line(),
                    what: "this is not a trial with an `input` and a `result`",
                });
            }
        }
    }
    recording.source = Some(Source::Device);
    recording.remarks = remarks(&tasks);
    if tasks.is_empty() { Ok(()) } else { record(&tasks, recording) }
}

impl Task {
    fn add(&mut self, seconds: &[f64], error: i64) {
        self.trials += 1;
        if error != 0 || seconds.is_empty() {
            self.failed += 1;
            return;
        }
        let mean = seconds.iter().sum::<f64>() / seconds.len() as f64;
        self.best_seconds = Some(self.best_seconds.map_or(mean, |best| best.min(mean)));
    }
}

/// `["TENSOR", [1, 3], "float16"]` as `1×3 float16`.
fn spelled(argument: &Value) -> String {
    match argument {
        Value::String(text) => text.clone(),
        Value::Array(items) => match items.as_slice() {
            [tag, shape, data_type] if tag == "TENSOR" => format!("{} {}", spelled(shape), spelled(data_type)),
            _ => items.iter().map(spelled).collect::<Vec<_>>().join("×"),
        },
        other => other.to_string(),
    }
}

fn record(tasks: &IndexMap<(String, String), Task>, recording: &mut Recording) -> Result<()> {
    let total = |count: fn(&Task) -> usize| tasks.values().map(count).sum::<usize>() as f64;
    recording.event(&detail::root("Trials", total(|task| task.trials), Unit::Count))?;
    recording.event(&detail::root("Failed trials", total(|task| task.failed), Unit::Count))?;
    for ((_, name), task) in tasks {
        let Some(seconds) = task.best_seconds else { continue };
        recording.event(&detail::operator(name, seconds * 1e6, Unit::Microseconds))?;
        recording.event(&detail::operator_type(&task.kind))?;
        recording.event(&detail::figure("Trials", task.trials as f64, Unit::Count))?;
        recording.event(&detail::figure("Failed trials", task.failed as f64, Unit::Count))?;
    }
    recording.end(&Batch::new(Phase::Execute, None))
}

fn remarks(tasks: &IndexMap<(String, String), Task>) -> Vec<String> {
    let mut remarks = vec![
        "Each row is a tuning task with its best time. One task can serve several layers, so their sum is not the \
         model's latency."
            .to_owned(),
    ];
    let failed: usize = tasks.values().map(|task| task.failed).sum();
    if failed > 0 {
        remarks.push(format!("Left out of the times: {}.", counted(failed, "failed trial")));
    }
    let hopeless = listed(tasks.iter().filter(|(_, task)| task.best_seconds.is_none()).map(|((_, name), _)| name), 3);
    remarks.extend((!hopeless.is_empty()).then(|| format!("Every trial failed for {hopeless}.")));
    remarks
}

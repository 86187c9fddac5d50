//! A language model's logits, step by step.

use qnnscope_core::compare::{Metric, Tokens};
use serde::Serialize;

use crate::accuracy::{ByToken, Comparison, Record};
use crate::report::plot::{Axis, Curve, Plot, Point, Scale};
use crate::report::{Cell, Real, Report, Table, Tone};
use crate::text::{counted, significant};

/// A terminal shows this many steps, evenly spread, and the worst.
const STEPS_SHOWN: usize = 8;

#[derive(Serialize)]
pub(super) struct TokensJson {
    token_kl: Real,
    token_top1: Real,
    tokens: u64,
}

#[derive(Serialize)]
pub(super) struct StepJson {
    step: u32,
    #[serde(flatten)]
    scores: TokensJson,
}

impl TokensJson {
    pub(super) fn new(tokens: &Tokens) -> Self {
        Self {
            token_kl: Real(tokens.metric(Metric::TokenKl)),
            token_top1: Real(tokens.metric(Metric::TokenTop1)),
            tokens: tokens.count,
        }
    }
}

/// Empty for any tensor but logits.
pub(super) fn json(record: &Record) -> Vec<StepJson> {
    let steps = record.as_logits().into_iter().flat_map(|scores| &scores.by_sample);
    steps.map(|(step, tokens)| StepJson { step: *step, scores: TokensJson::new(tokens) }).collect()
}

/// The copy of the logits that an application gets, where a run has several.
fn logits(comparison: &Comparison) -> Option<&ByToken> {
    let outputs = comparison.outputs.iter().map(|output| &comparison.records[output.record]);
    let mut records = outputs.chain(comparison.records.iter().rev());
    records.find_map(|record| record.as_logits().filter(|scores| scores.all.count > 0))
}

fn kl(tokens: &Tokens) -> String {
    significant(tokens.metric(Metric::TokenKl), 3)
}

/// What a language model's answer starts with.
pub(super) fn scores(comparison: &Comparison) -> Option<String> {
    let ByToken { all, .. } = logits(comparison)?;
    let Tokens { agreeing, count, .. } = all;
    Some(format!(
        "By token, the logits have a KL of {} nats, and {agreeing} of {count} likeliest tokens agree.",
        kl(all)
    ))
}

pub(super) fn describe(comparison: &Comparison, report: &mut Report<'_>) {
    let Some(ByToken { by_sample, .. }) = logits(comparison).filter(|it| it.by_sample.len() > 1) else {
        return;
    };
    let (earlier, later) = by_sample.split_at(by_sample.len() / 2);
    let sentence = format!(
        "The KL is {} over the first {}, and {} after.",
        kl(&pooled(earlier)),
        if earlier.len() == 1 { "step".to_owned() } else { counted(earlier.len(), "step") },
        kl(&pooled(later))
    );
    report.say(Tone::Plain, sentence);
    report.plot(plot(by_sample));
    report.table(table(by_sample));
}

fn plot(steps: &[(u32, Tokens)]) -> Plot {
    let point = |(step, tokens): &(u32, Tokens)| Point {
        note: format!("{} of {} likeliest tokens agree", tokens.agreeing, tokens.count),
        ..Point::new((*step).into(), tokens.metric(Metric::TokenKl))
    };
    Plot::Curve(Curve {
        title: "Error by step".to_owned(),
        x: Axis { title: "step", scale: Scale::Count },
        y: Axis { title: "KL in nats", scale: Scale::Number },
        points: steps.iter().map(point).collect(),
        level: None,
    })
}

fn pooled(steps: &[(u32, Tokens)]) -> Tokens {
    let mut all = Tokens::default();
    for (_, tokens) in steps {
        all.merge(tokens);
    }
    all
}

fn table(steps: &[(u32, Tokens)]) -> Table<'static> {
    let mut table = Table::new("Steps", ["step", "tokens", Metric::TokenKl.name(), Metric::TokenTop1.name()])
        .measured_in("nats", &[Metric::TokenKl.name()]);
    for (step, tokens) in steps {
        table.row([
            Cell::Integer((*step).into()),
            Cell::Integer(tokens.count.into()),
            Cell::Real(tokens.metric(Metric::TokenKl)),
            Cell::Real(tokens.metric(Metric::TokenTop1)),
        ]);
    }
    let kl = |row: &usize| steps[*row].1.metric(Metric::TokenKl);
    let mut shown: Vec<usize> = (0..STEPS_SHOWN).map(|i| i * (steps.len() - 1) / (STEPS_SHOWN - 1)).collect();
    shown.extend((0..steps.len()).max_by(|a, b| kl(a).total_cmp(&kl(b))));
    shown.sort_unstable();
    shown.dedup();
    table.brief(shown)
}

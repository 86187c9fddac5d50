//! One runtime's rates.

use serde::Serialize;

use super::words::{PARTIAL, amount, name, runtime, unit};
use crate::report::{Cell, Report, Reportable, Table, Tone};
use crate::speed::rates::{Measure, Rates};
use crate::text::{counted, listed, significant};

pub(crate) struct RatesAnswer(pub Rates);

#[derive(Serialize)]
struct Json<'a> {
    llm: &'a Rates,
    partial: bool,
    /// Neither runtime's figures name a graph.
    graphs: [(); 0],
}

impl Reportable for RatesAnswer {
    fn report(&self) -> Report<'_> {
        let rates = &self.0;
        let mut report = Report::new(Json { llm: rates, partial: rates.is_partial, graphs: [] });
        report.say(Tone::Headline, headline(rates));
        if let Some((prompt, generated)) = rates.prompt_tokens().zip(rates.generated_tokens()) {
            let over = match rates.queries.len() {
                1 => "One query".to_owned(),
                count => format!("Medians of {count} queries"),
            };
            let (prompt, generated) = (counted(prompt as usize, "token"), significant(generated, 6));
            report.say(Tone::Detail, format!("{over}: {prompt} in, {generated} out."));
        }
        report.table(table(rates));
        if rates.is_partial {
            report.say(Tone::Warning, format!("In the log, {PARTIAL}."));
        }
        report.say(
            Tone::Aside,
            "These are the runtime's own clocks, on whatever it ran on. For each operator's cost, profile one graph \
             with `qnnscope run`.",
        );
        report
    }
}

fn headline(rates: &Rates) -> String {
    let mut clauses = Vec::new();
    for (measure, verb) in [
        (Measure::Decode, "decodes"),
        (Measure::Prefill, "prefills"),
        (Measure::FirstToken, "gives its first token after"),
        (Measure::Load, "loads in"),
    ] {
        clauses.extend(rates.median(measure).map(|value| format!("{verb} {}", amount(measure, value))));
    }
    let unanswered = if rates.queries.is_empty() { " It finished no query." } else { "" };
    format!("{} {}.{unanswered}", runtime(rates.runtime), listed(clauses, usize::MAX))
}

fn table(rates: &Rates) -> Table<'static> {
    let mut table = Table::new("Rates", ["measure", "median", "lowest", "highest", "unit", "runs"]);
    for measure in Measure::ALL {
        let Some(median) = rates.median(measure) else { continue };
        let values = rates.values(measure);
        let extreme = |pick| values.iter().copied().reduce(pick).filter(|_| values.len() > 1).map(Cell::Real);
        table.row([
            name(measure).into(),
            Cell::Real(median),
            extreme(f64::min as fn(f64, f64) -> f64).into(),
            extreme(f64::max).into(),
            unit(measure).into(),
            Cell::Integer(values.len() as i128),
        ]);
    }
    table
}

//! The text of the answer, and the files that it offers.

use qnnscope_core::compare::Metric;

use super::examined::{Examined, FilesRead, Form};
use super::json::{ComparisonJson, JoinedJson};
use super::pairs::{self, TensorPair};
use super::rows::Rows;
use super::{grounds, nodes, page, sentences, steps, table};
use crate::accuracy::{Checked, Comparison};
use crate::finding::Finding;
use crate::report::units::EMULATOR_CAVEAT;
use crate::report::{self, Format, Gate, Judgement, Report, Reportable, Table, Tone, overrides};

/// A terminal shows this many of the tensors that were not compared, and more if they should have been.
const FEWEST_UNMATCHED_SHOWN: usize = 5;
const MOST_UNMATCHED_SHOWN: usize = 10;

pub(crate) struct AccuracyAnswer {
    examined: Examined,
    /// Those asked for beyond the default ones.
    extra_metrics: Vec<Metric>,
    /// Why the outcome is not good, in brief. `None` if no check was asked for.
    failures: Option<Vec<String>>,
    judgement: Judgement,
}

impl Reportable for AccuracyAnswer {
    fn report(&self) -> Report<'_> {
        let Examined { profile, comparison, .. } = &self.examined;
        let mut report = self.with_json();
        // Without a comparison, the judgement has said this.
        if let (Some(profile), Some(_)) = (profile, comparison)
            && !self.examined.has_idle_costs()
        {
            profile.summarise(&mut report);
        }
        report.table(table::of(Rows::join(&self.examined), &self.extra_metrics));
        if let Some(comparison) = comparison {
            steps::describe(comparison, &mut report);
            describe_unmatched(comparison, &mut report);
            for sentence in sentences::unanswered(comparison) {
                report.say(Tone::Warning, sentence);
            }
            if let Some(sentence) = sentences::masks(&comparison.records) {
                report.say(Tone::Aside, sentence);
            }
        }
        if self.examined.has_idle_costs() {
            report.say(Tone::Aside, format!("{EMULATOR_CAVEAT} The page and --json have them."));
        } else if let Some(profile) = profile {
            profile.caveats(&mut report);
        }
        for note in self.examined.note_sentences(FilesRead::Named) {
            report.say(Tone::Aside, note);
        }
        report.names_its_files = self.examined.form == Form::Joined;
        match self.failures.as_deref() {
            Some([]) => report.say(Tone::Good, "The check passed."),
            Some(failures) => report.say(Tone::Bad, format!("The check failed: {}.", failures.join("; "))),
            None => {}
        }
        self.offer_files(&mut report);
        report
    }

    fn findings(&self) -> Vec<&Finding> {
        match &self.examined.comparison {
            Some(comparison) => comparison.verdict.findings().collect(),
            None => Vec::new(),
        }
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }

    fn gate(&self) -> Gate {
        if self.failures.is_some() { Gate::OnlyGood } else { Gate::Open }
    }

    fn warnings(&self) -> Vec<String> {
        self.examined.warnings()
    }

    fn tensor_pairs(&self) -> Vec<TensorPair<'_>> {
        self.examined.comparison.as_ref().map(pairs::of).unwrap_or_default()
    }
}

impl AccuracyAnswer {
    pub(crate) fn new(mut examined: Examined, extra_metrics: Vec<Metric>, checked: &Checked, is_check: bool) -> Self {
        examined.past_a_limit = checked.past_a_limit().collect();
        let judgement = Judgement::new(grounds::of(&examined, checked));
        let mut failures = Vec::new();
        if let Some(comparison) = &examined.comparison {
            failures.extend(checked.failures.iter().map(|failure| sentences::failure(failure, comparison)));
        }
        if !judgement.gaps().is_empty() {
            failures.push("the evidence has gaps".to_owned());
        }
        Self { examined, extra_metrics, failures: is_check.then_some(failures), judgement }
    }

    fn with_json(&self) -> Report<'_> {
        let examined = &self.examined;
        let comparison = examined.comparison.as_ref();
        let compare = comparison.map(|comparison| {
            ComparisonJson::new(examined, comparison, &self.extra_metrics, &self.judgement, self.failures.as_deref())
        });
        match examined.form {
            Form::Comparison => Report::new(compare.map(|compare| compare.with_notes(examined))),
            Form::Joined => Report::new(JoinedJson::new(examined, compare)),
        }
    }

    fn offer_files<'a>(&'a self, report: &mut Report<'a>) {
        let examined = &self.examined;
        let page = || page::of(examined, &self.judgement, self.failures.as_deref().unwrap_or_default());
        report.offer(Format::Html, move |out| report::page::explorer::write(&page(), out));
        report.offer(Format::Svg, move |out| page().write_svg(out));
        let Some(comparison) = &examined.comparison else { return };
        let verdict = &comparison.verdict;
        let float_model = examined.subject.float_model.as_ref();
        report.offer(Format::ExecuTorchCsv, |out| nodes::write(comparison, &examined.subject.graphs, out));
        overrides::offer_fixes(report, verdict.fixes().collect(), float_model);
        if verdict.fixes().next().is_some() {
            report.say(
                Tone::Aside,
                "-o fix.encodings writes the fix for the SDK's converter, and -o fix.overrides.json for ONNX Runtime.",
            );
        }
    }
}

fn describe_unmatched(comparison: &Comparison, report: &mut Report<'_>) {
    let mut table = Table::new("Not compared", ["not compared", "side", "why"]);
    let (faults, others): (Vec<_>, Vec<_>) = comparison.unmatched.iter().partition(|unmatched| unmatched.is_fault());
    for unmatched in faults.iter().chain(&others) {
        let side = sentences::side(unmatched.side);
        table.row([unmatched.name.as_str().into(), side.into(), sentences::why_unmatched(&unmatched.reason).into()]);
    }
    report.table(table.brief(0..faults.len().clamp(FEWEST_UNMATCHED_SHOWN, MOST_UNMATCHED_SHOWN)));
}

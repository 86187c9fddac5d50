//! The answer to `fix`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use qnnscope_core::compare::Metric;
use serde::Serialize;

use super::plot::{self, Axis, Curve, Plot, Role, Scale};
use super::{
    Answer, Cell, Gate, Grounds, Judgement, Real, Report, Reportable, Statement, Table, Tone, Topic, overrides,
};
use crate::experiment::mend::{Cost, Goal, Limit, Measured, Mended, Point, Score, Step, StepKind, Unnamed};
use crate::finding::accuracy::LostSlices;
use crate::text::{bytes, counted, listed, percent, significant};

/// With fewer inputs, a score can be several dB above that of unseen ones.
const ENOUGH_SAMPLES: usize = 8;
const MOST_NAMES: usize = 3;

struct MendedAnswer {
    mended: Mended,
    judgement: Judgement,
    /// `None` unless the choices go to other quantizers.
    float_model: Option<PathBuf>,
}

/// The files that an answer speaks of.
pub struct Paths<'a> {
    /// Where the model went.
    pub written: &'a Path,
    pub list: &'a Path,
    /// What other quantizers must start from, if the choices go to any.
    pub float_model: Option<&'a Path>,
}

/// `device` is what measured the model, such as "the emulator".
pub fn answer(mended: Mended, paths: &Paths<'_>, device: &str) -> Answer {
    let best = mended.best();
    let file = paths.written.display();
    let goal = goal_text(&mended.goal);
    let score = match best.held_out.filter(|held_out| best.score.meets_the_goal && !held_out.meets_the_goal) {
        Some(held_out) => format!("{} for the inputs kept out", score_text(&mended.goal, held_out)),
        None => score_text(&mended.goal, best.score),
    };
    let figures = format!("{score} on {device}, {}", cost_text(best.cost));
    let change = match &mended.after {
        Some(_) => format!(
            "The given model scored {}, {}.",
            score_text(&mended.goal, mended.before.score),
            cost_text(mended.before.cost)
        ),
        None if mended.evaluations == 0 => "It is a copy of the given model, which meets this goal on these inputs. No cure was tried: a higher --goal would apply those that cost nothing at run time.".to_owned(),
        None => "It is a copy of the given model, as nothing better was found.".to_owned(),
    };
    let mut gaps = Vec::new();
    if mended.has_too_few_samples() {
        let inputs = counted(mended.samples, if mended.repeated_samples > 0 { "distinct input" } else { "input" });
        gaps.push(format!("{inputs} cannot show what others would score. List {ENOUGH_SAMPLES} or more."));
    }
    gaps.extend(best.partly_lost.iter().map(|(output, lost)| lost_text(output, lost)));
    let doubt = match best.partly_lost.first() {
        Some((output, _)) => {
            format!("{file} scores {figures}, but a part of {output} is lost, which the goal of {goal} does not see.")
        }
        None => format!("Cannot tell whether {file} meets the goal of {goal}: it scores {figures}, on too few inputs."),
    };
    let topic = Topic::new("Fix", &mended.read[..mended.read.len().min(1)]);
    let mut read = mended.read.clone();
    read.push(paths.list.to_owned());
    let fault = mended.limit.as_ref().filter(|_| !best.meets_the_goal()).map(|limit| {
        let fallen = best.unnamed.iter().filter(|output| output.has_fallen()).map(unnamed_text).collect::<Vec<_>>();
        let harm =
            if fallen.is_empty() { String::new() } else { format!(" without harm to {}", listed(fallen, MOST_NAMES)) };
        Statement::new(format!("The goal of {goal} is out of reach{harm}: {file} scores {figures}."))
            .with(&change)
            .with(limit_text(&mended, limit))
    });
    let judgement = Judgement::new(Grounds {
        fault,
        gaps,
        doubt: Statement::new(doubt).with(&change),
        all_clear: Statement::new(format!("{file} meets the goal of {goal}: {figures}.")).with(&change),
        read,
    });
    Answer::new(MendedAnswer { mended, judgement, float_model: paths.float_model.map(Path::to_owned) }).about(topic)
}

impl Reportable for MendedAnswer {
    fn report(&self) -> Report<'_> {
        let mended = &self.mended;
        let mut report = Report::new(Json::new(mended, self.float_model.as_deref()));
        if let Some(score) = mended.best().held_out {
            let (held_out, all) = (mended.held_out_samples, counted(mended.samples, "input"));
            let score = score_text(&mended.goal, score);
            report.say(
                Tone::Detail,
                format!("On the {held_out} of {all} that nothing was fitted to, it scores {score}."),
            );
        }
        if let Some(lowest) = mended.best().unnamed.iter().min_by(|a, b| a.sqnr_db.total_cmp(&b.sqnr_db)) {
            report.say(
                Tone::Detail,
                format!("Of the outputs that the goal does not name, the lowest is {}.", unnamed_text(lowest)),
            );
        }
        if mended.before.untied_caches > 0 {
            let caches = counted(mended.before.untied_caches, "cache");
            report.say(
                Tone::Detail,
                format!("In {caches} of the given model, input and output have different encodings. Its score is with the codes copied between them, as a runtime does."),
            );
        }
        let (given, now) = (mended.before.weight_bytes, mended.best().weight_bytes);
        if now != given || mended.best().is_over_budget {
            let advice = if mended.best().is_over_budget {
                " That is over the budget."
            } else if now > given {
                " --weight-budget holds them to a size."
            } else {
                ""
            };
            report.say(
                Tone::Detail,
                format!("Its weights take {}, and the given model's {}.{advice}", bytes(now), bytes(given)),
            );
        }
        report.table(steps(mended));
        report.table(frontier(mended));
        if !mended.frontier.is_empty() {
            report.plot(frontier_plot(mended));
            report.say(
                Tone::Aside,
                "The tables are simulated on the CPU, on the inputs kept out. Another --goal picks another row.",
            );
        }
        if mended.margin_db > 0.0 && mended.margin_db.is_finite() {
            let others =
                if mended.best().unnamed.is_empty() { "" } else { " The other outputs must hold up with it too." };
            report.say(
                Tone::Aside,
                format!("The choice keeps a margin of {:.1} dB where it can, on these and on all inputs, for chance and for the NPU's own rounding.{others}", mended.margin_db),
            );
        }
        if mended.has_caches && !mended.is_stepped {
            report.say(
                Tone::Aside,
                "Each input is one call on the list's caches, so error that builds up over tokens is not in these scores. With --steps it is.",
            );
        }
        if mended.best().cost.converts > 0 {
            report.say(
                Tone::Aside,
                "Only a phone can tell whether the Converts cost more time than the narrow layers save.",
            );
        }
        if mended.samples < ENOUGH_SAMPLES && !mended.has_too_few_samples() {
            report.say(
                Tone::Warning,
                format!("So few inputs can overstate a score by several dB. List {ENOUGH_SAMPLES} or more."),
            );
        }
        if mended.repeated_samples > 0 {
            let repeats = counted(mended.repeated_samples, "repeat");
            report.say(Tone::Warning, format!("Equal inputs count once, which leaves out {repeats} in the list."));
        }
        let samples_read = mended.samples + mended.repeated_samples;
        if mended.listed_samples > samples_read {
            report.say(
                Tone::Aside,
                format!("The first {samples_read} of the list's {} inputs were used.", mended.listed_samples),
            );
        }
        if let Some(float_model) = &self.float_model {
            overrides::offer_choices(&mut report, &mended.portable);
            report.say(Tone::Aside, requantizing_text(mended, float_model));
        }
        report
    }

    fn judgement(&self) -> Option<&Judgement> {
        Some(&self.judgement)
    }

    fn gate(&self) -> Gate {
        Gate::UnlessBad
    }
}

fn unnamed_text(output: &Unnamed) -> String {
    format!("{} ({:.1} dB, from {:.1} dB)", output.name, output.sqnr_db, output.given_db)
}

fn lost_text(output: &str, lost: &LostSlices) -> String {
    let which = if lost.is_alone {
        format!("index {} scores", lost.first)
    } else {
        format!("{} of the indices, such as {}, score", percent(lost.share), lost.first)
    };
    format!(
        "along axis {} of {output}, {which} {:.1} dB. If they are far smaller than the others, give them an output of their own, or raise --goal until it gets 16 bits.",
        lost.axis, lost.sqnr_db
    )
}

fn requantizing_text(mended: &Mended, float_model: &Path) -> String {
    if mended.after.is_none() {
        return "The model did not change, so the encodings and overrides are empty.".to_owned();
    }
    let why =
        if mended.float_model().is_some() { ", which holds the changes that no encoding can express" } else { "" };
    format!(
        "The encodings and overrides are for {}{why}. ONNX Runtime takes the overrides with add_qtype_converts=False.",
        float_model.display()
    )
}

fn goal_text(goal: &Goal) -> String {
    let limit = value_text(goal.threshold.metric, goal.threshold.limit);
    match &goal.output {
        Some(output) => format!("{limit} at {output}"),
        None => limit,
    }
}

fn score_text(goal: &Goal, score: Score) -> String {
    value_text(goal.threshold.metric, score.of_the_goal)
}

fn value_text(metric: Metric, value: f64) -> String {
    if metric == Metric::SqnrDb {
        format!("{value:.1} dB")
    } else {
        format!("{} {}", metric.name(), significant(value, 5))
    }
}

fn cost_text(cost: Cost) -> String {
    format!(
        "with {:.0} % of its weights' MACs above 8 bits and {}",
        100.0 * cost.wide_macs,
        counted(cost.converts, "Convert")
    )
}

fn limit_text(mended: &Mended, limit: &Limit) -> String {
    let goal = &mended.goal;
    match limit {
        Limit::Weights { widest, has_4_bits: true, .. } => format!(
            "Even with every activation at 16 bits the simulation scores {}, with the 4-bit weights that the budget needs. \
             Raise --weight-budget, or lower the goal.",
            score_text(goal, *widest)
        ),
        Limit::Weights { widest, has_narrow_ports, .. } => format!(
            "Even with every activation at 16 bits the simulation scores {}. The limit is what that still rounds: the \
             8-bit weights{}, or an activation whose channels differ too much for one range. Lower the goal, run the \
             model in fp16, or try quantization-aware training.",
            score_text(goal, *widest),
            if *has_narrow_ports { ", the 8-bit inputs and outputs, which keep their type" } else { "" }
        ),
        Limit::Backend { simulated } if mended.is_stepped => format!(
            "On the float model's caches the simulation scores {}, so the limit is what builds up in the caches, or the \
             NPU's own arithmetic. `qnnscope debug --steps` tells which.",
            score_text(goal, *simulated)
        ),
        Limit::Backend { simulated } => format!(
            "The CPU's simulation of the new model scores {}, so the NPU's own arithmetic is the limit. `qnnscope debug` \
             finds the layer.",
            score_text(goal, *simulated)
        ),
        Limit::NewOnTheCpu(operators) => format!(
            "The NPU would not take {} of the new model. Try a newer chip with --soc.",
            listed(operators.iter().map(|operator| format!("{} ({})", operator.name, operator.op_type)), MOST_NAMES)
        ),
    }
}

fn kind_name(kind: StepKind) -> &'static str {
    match kind {
        StepKind::Caches => "caches",
        StepKind::Mask => "mask",
        StepKind::Ranges => "ranges",
        StepKind::Trim => "trim",
        StepKind::Widen => "widen",
        StepKind::PerChannel => "per_channel",
        StepKind::FourBits => "four_bits",
        StepKind::Biases => "bias_correction",
        StepKind::Rounding => "compensated_rounding",
        StepKind::Headroom => "headroom",
        StepKind::NoHeadroom => "no_headroom",
        StepKind::Narrow => "narrow",
        StepKind::Outliers => "outliers",
    }
}

fn step_text(step: &Step, mask_value: Option<f32>) -> String {
    let tensors = counted(step.tensors.len(), "tensor");
    match step.kind {
        StepKind::Caches => {
            format!("one encoding for the input and the output of {}", counted(step.tensors.len(), "cache"))
        }
        StepKind::Mask => format!("the attention mask's constant becomes {}", mask_value.unwrap_or_default()),
        StepKind::Ranges => format!("new ranges for {}", listed(&step.tensors, MOST_NAMES)),
        StepKind::Trim => format!("no codes where the next activation function is flat, in {tensors}"),
        StepKind::Widen => format!("16 bits for {tensors}"),
        StepKind::PerChannel => format!("a scale for each output channel, in {tensors} of weights"),
        StepKind::FourBits => format!("4 bits for {tensors} of weights, where that costs least"),
        StepKind::Biases => format!("the weights' mean error taken out of {tensors} of biases"),
        StepKind::Rounding => format!("each weight's rounding made up for by the others, in {tensors}"),
        StepKind::Headroom => format!("half as much range again at 16 bits, for {tensors}"),
        StepKind::NoHeadroom => format!("no more than the calibrated range at 16 bits, for {tensors}"),
        StepKind::Narrow => format!("8 bits for {tensors}, where that costs least"),
        StepKind::Outliers => format!("the size of outlier channels moved into the weights, from {tensors}"),
    }
}

fn steps(mended: &Mended) -> Table<'static> {
    let mut table = Table::new("Steps", ["step", "gain", "change"]);
    for step in &mended.steps {
        table.row([
            kind_name(step.kind).into(),
            if step.gain_db.is_finite() { Cell::Fixed(step.gain_db, 1, "dB") } else { Cell::Empty },
            step_text(step, mended.mask_value).into(),
        ]);
    }
    table
}

fn frontier(mended: &Mended) -> Table<'static> {
    let metric = mended.goal.threshold.metric;
    let mut table = Table::new("Accuracy against cost", ["wide MACs", "Converts", "SQNR", metric.name(), "choice"]);
    for Point { cost, score, is_chosen } in &mended.frontier {
        let of_the_goal = if metric == Metric::SqnrDb { Cell::Empty } else { Cell::Real(score.of_the_goal) };
        table.row([
            Cell::Share(cost.wide_macs),
            Cell::Integer(cost.converts as i128),
            Cell::Fixed(score.sqnr_db, 1, "dB"),
            of_the_goal,
            if *is_chosen { "chosen".into() } else { Cell::Empty },
        ]);
    }
    table
}

fn frontier_plot(mended: &Mended) -> Plot {
    let goal = &mended.goal.threshold;
    let point = |Point { cost, score, is_chosen }: &Point| plot::Point {
        note: counted(cost.converts, "Convert"),
        role: is_chosen.then_some(Role::Chosen),
        ..plot::Point::new(cost.wide_macs, score.of_the_goal)
    };
    Plot::Curve(Curve {
        title: "What each mix of widths scores".to_owned(),
        x: Axis { title: "MACs above 8 bits", scale: Scale::Fraction },
        y: match goal.metric {
            Metric::SqnrDb => Axis { title: "SQNR", scale: Scale::Decibels },
            other => Axis { title: other.name(), scale: Scale::Number },
        },
        points: mended.frontier.iter().map(point).collect(),
        level: Some(("goal", Real(goal.limit))),
    })
}

type ScoreJson = IndexMap<&'static str, Real>;

#[derive(Serialize)]
struct Json<'a> {
    reached: bool,
    changed: bool,
    before: ScoreJson,
    after: ScoreJson,
    held_out: Option<ScoreJson>,
    steps: Vec<StepJson<'a>>,
    wide_macs: f64,
    converts: usize,
    weight_bytes: u64,
    evaluations: usize,
    cpu_operators: Vec<&'a str>,
    points: Vec<PointJson>,
    float_model: Option<String>,
}

#[derive(Serialize)]
struct StepJson<'a> {
    kind: &'static str,
    tensors: &'a [String],
    gain_db: Real,
}

#[derive(Serialize)]
struct PointJson {
    wide_macs: f64,
    converts: usize,
    chosen: bool,
    #[serde(flatten)]
    score: ScoreJson,
}

impl<'a> Json<'a> {
    fn new(mended: &'a Mended, float_model: Option<&Path>) -> Self {
        let of_score = |score: Score| {
            let metric = mended.goal.threshold.metric.name();
            IndexMap::from([
                ("sqnr_db", Real(score.sqnr_db)),
                ("cosine", Real(score.cosine)),
                (metric, Real(score.of_the_goal)),
            ])
        };
        let of_step = |step: &'a Step| StepJson {
            kind: kind_name(step.kind),
            tensors: &step.tensors,
            gain_db: Real(step.gain_db),
        };
        let of_point = |point: &Point| PointJson {
            wide_macs: point.cost.wide_macs,
            converts: point.cost.converts,
            chosen: point.is_chosen,
            score: of_score(point.score),
        };
        let best: &Measured = mended.best();
        Self {
            reached: best.meets_the_goal(),
            changed: mended.after.is_some(),
            before: of_score(mended.before.score),
            after: of_score(best.score),
            held_out: best.held_out.map(of_score),
            steps: mended.steps.iter().map(of_step).collect(),
            wide_macs: best.cost.wide_macs,
            converts: best.cost.converts,
            weight_bytes: best.weight_bytes,
            evaluations: mended.evaluations,
            cpu_operators: best.cpu_operators.iter().map(|operator| operator.name.as_str()).collect(),
            points: mended.frontier.iter().map(of_point).collect(),
            float_model: float_model.map(|path| path.display().to_string()),
        }
    }
}

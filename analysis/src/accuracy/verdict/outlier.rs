//! A few huge values take the whole grid. They also make up the tensor's signal, so it scores well,
//! and the damage shows only in a later layer that reads the small ones.

use foldhash::HashMap;

use super::super::overrides::Fix;
use super::super::record::decibels;
use super::{Cause, Finding, Layer, Record, db, encoding};
use crate::text::{percent, significant};

/// A victim is at least this much worse than the tensor that harms it.
const DROP_DB: f64 = 9.0;
/// Above this nobody is a victim.
const HARMED_DB: f64 = 25.0;
/// The small channels' floor must come this close to explaining the victim.
const EXPLAINS_WITHIN_DB: f64 = 7.0;
/// A tensor harms itself where its own rounding is this much of its error.
const OWN_SHARE: f64 = 0.5;
/// How far back a victim's harm is sought: an activation can hide it for a layer or two.
const REACH: usize = 3;

/// Each tensor that may harm another, with that victim.
pub(super) fn suspects(records: &[Record]) -> Vec<(Layer<'_>, Layer<'_>)> {
    let mut suspects = Vec::new();
    let harmed = Layer::all(records).filter(|layer| layer.sqnr() < HARMED_DB);
    let much_better =
        |source: &Layer<'_>, victim: &Layer<'_>| source.grid.is_some() && source.sqnr() - victim.sqnr() >= DROP_DB;
    for victim in harmed.clone() {
        let mut sources: Vec<Layer<'_>> = victim.parents().filter(|parent| much_better(parent, &victim)).collect();
        // Where outliers are many, or not huge, the tensor's own score already shows the harm.
        let rounding = victim.grid.map_or(0.0, |grid| victim.sums.count as f64 * f64::from(grid.step).powi(2) / 12.0);
        let has_dropped = victim.input_db().is_some_and(|input| input - victim.sqnr() >= DROP_DB);
        if has_dropped && rounding > OWN_SHARE * victim.sums.error_squared && !encoding::has_fixed_range(&victim) {
            suspects.push((victim, victim));
        }
        for _ in 0..REACH {
            suspects.extend(sources.iter().map(|&source| (source, victim)));
            sources = sources
                .iter()
                .filter(|source| !source.link.after_weights)
                .flat_map(|source| source.parents())
                .filter(|parent| much_better(parent, &victim))
                .take(4)
                .collect();
        }
    }
    if let Some(victim) = harmed.clone().find(|layer| layer.sqnr() < 6.0 && !layer.link.is_traced()) {
        suspects.extend(
            Layer::all(records)
                .filter(|source| !source.link.is_traced() && much_better(source, &victim))
                .map(|source| (source, victim)),
        );
    }
    suspects
}

/// By the record to blame: for each victim, the earliest tensor that explains it.
pub(super) fn find(records: &[Record]) -> HashMap<usize, Finding> {
    let mut by_victim = std::collections::BTreeMap::<usize, (usize, Finding)>::new();
    for (source, victim) in suspects(records) {
        if by_victim.get(&victim.id).is_none_or(|(known, _)| source.id < *known)
            && let Some(finding) = explain(source, victim)
        {
            by_victim.insert(victim.id, (source.id, finding));
        }
    }
    by_victim.into_values().rev().collect()
}

fn explain(source: Layer<'_>, victim: Layer<'_>) -> Option<Finding> {
    let (grid, floor) = (source.grid?, source.floor()?);
    let swallowed = floor.swallowed as f64 / floor.non_zero as f64;
    let is_own = source.id == victim.id;
    if is_own && floor.rounding < OWN_SHARE * source.sums.error_squared {
        return None;
    }
    let suffers = if is_own {
        String::new()
    } else {
        format!(" It scores {} itself, but {} falls to {}.", db(source.sqnr()), victim.name(), db(victim.sqnr()))
    };
    let (harm_db, what, whose) = match source.outliers {
        Some(outliers) => {
            let rest_db = decibels(outliers.noise_of_the_rest);
            let (channel, ratio) = (outliers.channel, significant((outliers.reach / outliers.typical_reach).into(), 2));
            let others =
                if outliers.count > 1 { format!(", one of {} outliers,", outliers.count) } else { String::new() };
            let what = format!(
                "Channel {channel}{others} is {ratio} times as wide as the median channel and takes the whole range, which leaves the other channels {}.",
                db(rest_db)
            );
            (rest_db, what, format!("channel {channel}"))
        }
        None if is_own => {
            let floor_db = decibels(source.relative(floor.rounding));
            (
                floor_db,
                format!("A few large values take most of its range, so rounding alone limits it to {}.", db(floor_db)),
                "its outliers".to_owned(),
            )
        }
        None if swallowed > 0.6 && !source.link.is_traced() && grid.low < 0.0 => (
            0.0,
            format!("A few large values take the whole range, and {} of its values round to zero.", percent(swallowed)),
            "its outliers".to_owned(),
        ),
        None => return None,
    };
    if harm_db > victim.sqnr().max(0.0) + EXPLAINS_WITHIN_DB || harm_db > HARMED_DB {
        return None;
    }
    let module = source
        .link
        .origin
        .as_ref()
        .filter(|origin| !origin.module.is_empty())
        .map_or(String::new(), |origin| format!(" of {}", origin.module));
    let rescale = format!("scale {whose} down in this layer's weights and up in the next one's");
    let is_narrow = (grid.high - grid.low) / grid.step < 1000.0;
    let advice = match is_narrow {
        true => format!("Give the output{module} 16 bits, which makes its step 257 times finer; or {rescale}."),
        false => format!("It already has 16 bits, so {rescale}, or keep the output{module} in fp16."),
    };
    let finding = source.finding(Cause::CoarseStep, harm_db, format!("{what}{suffers}"), advice);
    let shows_later = format!("Accuracy breaks at {}, and shows at {}.", source.title(), victim.name());
    Some(Finding {
        summary: if is_own { finding.summary.clone() } else { shows_later },
        channel: source.outliers.map(|outliers| outliers.channel),
        fixes: is_narrow
            .then(|| Fix::activation(&source, grid.low.into(), grid.high.into(), Some(16)))
            .into_iter()
            .collect(),
        ..finding
    })
}

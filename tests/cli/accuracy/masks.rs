//! Attention scores under an additive mask.

use std::path::Path;

use serde_json::{Value, json};

use super::chain::{noise, write, write_floats};
use super::outcome::checked;
use crate::qnnscope;
use crate::support::{assert_contains, assert_near};

const TOKENS: usize = 16;
const CONSTANTS: [f32; 6] = [f32::NEG_INFINITY, f32::MIN, -1e9, -65504.0, -1e4, -255.0];

fn is_masked(position: usize) -> bool {
    position % TOKENS > position / TOKENS
}

/// Scores from −8 to 8 under a causal mask.
fn scores(seed: u64, constant: f32) -> Vec<f32> {
    let scores = noise(seed, TOKENS * TOKENS).into_iter().enumerate();
    scores.map(|(position, score)| 8.0 * score + if is_masked(position) { constant } else { 0.0 }).collect()
}

#[track_caller]
fn compared(reference: &[f32], device: &[f32], outcome: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    write_floats(folder.path().join("r.raw"), reference);
    write_floats(folder.path().join("t.raw"), device);
    checked(qnnscope!("compare", "r.raw", "t.raw").within(&folder), outcome)
}

#[test]
fn only_the_unmasked_positions_are_scored() {
    for constant in CONSTANTS {
        let reference = scores(1, constant);
        let device = scores(2, constant);
        let rest = (0..TOKENS * TOKENS).filter(|&position| !is_masked(position));
        let signal: f32 = rest.clone().map(|i| reference[i].powi(2)).sum();
        let error: f32 = rest.map(|i| (reference[i] - device[i]).powi(2)).sum();
        let tensor = &compared(&reference, &device, "bad")["tensors"][0];
        assert_near(&tensor["sqnr_db"], f64::from(10.0 * (signal / error).log10()), 1e-3);
        assert_eq!(tensor["masked"], TOKENS * (TOKENS - 1) / 2);
    }
}

#[test]
fn the_mask_itself_is_shown_with_its_error_since_it_has_no_sqnr() {
    let mask = |zero: f32| Vec::from_iter((0..TOKENS * TOKENS).map(|at| if is_masked(at) { -1e9 } else { zero }));
    let folder = tempfile::tempdir().unwrap();
    write_floats(folder.path().join("r.raw"), &mask(0.0));
    write_floats(folder.path().join("t.raw"), &mask(0.25));
    let shown = qnnscope!("compare", "r.raw", "t.raw").within(&folder).stdout();
    assert_contains(&shown, &["should be all 0, and is off by up to 0.25"]);
}

#[test]
fn another_constant_is_no_fault() {
    for constant in CONSTANTS.into_iter().filter(|&constant| constant <= -1e4) {
        for on_the_device in [f32::NEG_INFINITY, -65504.0, -30.0] {
            compared(&scores(1, constant), &scores(1, on_the_device), "good");
        }
    }
}

#[test]
fn a_position_that_the_device_leaves_unmasked_is_a_fault() {
    let reference = scores(1, -1e4);
    assert_eq!(compared(&reference, &scores(1, 0.0), "bad")["verdict"]["cause"], "mask");
    let mut one_ahead = reference.clone();
    one_ahead[1] += 1e4;
    assert_eq!(compared(&reference, &one_ahead, "bad")["verdict"]["numbers"]["unmasked_values"], 1.0);
}

#[test]
fn a_few_huge_activations_are_no_mask() {
    let mut reference = noise(1, 4096);
    reference[7] = -2000.0;
    let mut clipped = reference.clone();
    clipped[7] = -100.0;
    assert!(compared(&reference, &clipped, "bad")["tensors"][0].get("masked").is_none());
}

#[test]
fn a_few_suppressed_logits_are_set_apart() {
    let suppressed = |seed: u64| {
        let mut logits = noise(seed, 50_000);
        logits[..5].fill(-65504.0);
        logits
    };
    assert_eq!(compared(&suppressed(1), &suppressed(2), "bad")["tensors"][0]["masked"], 5);
}

#[test]
fn the_floor_of_a_spectrogram_is_no_mask_where_the_device_has_another() {
    let with_floor = |floor: f32| [noise(1, 200), vec![floor; 100]].concat();
    compared(&with_floor(-100.0), &with_floor(-30.0), "bad");
}

/// The scores on a grid that spans the mask.
fn quantized(folder: &Path, bits: u32) -> crate::support::Run {
    let reference = scores(1, -1e4);
    let steps = ((1 << bits) - 1) as f32;
    let scale = 10_100.0 / steps;
    let offset = (-10_050.0 / scale).round();
    let codes = reference.iter().map(|value| ((value / scale).round() - offset) as u16);
    let bytes: Vec<u8> = codes.flat_map(|code| code.to_le_bytes().into_iter().take(bits as usize / 8)).collect();
    write_floats(folder.join("r.raw"), &reference);
    write(folder.join("t.raw"), bytes);
    let (data_type, scale, offset) = (format!("u{bits}"), scale.to_string(), offset.to_string());
    qnnscope!("compare", "r.raw", "t.raw", "--dtype", data_type, "--scale", scale, "--offset", offset).within(folder)
}

#[test]
fn a_mask_is_blamed_where_it_leaves_the_scores_too_few_steps() {
    let folder = tempfile::tempdir().unwrap();
    let verdict = &checked(quantized(folder.path(), 8), "bad")["verdict"];
    assert_eq!((&verdict["cause"], &verdict["culprit"]), (&json!("mask"), &json!("r")));
    assert_near(&verdict["numbers"]["step"], 10_100.0 / 255.0, 1e-3);
    checked(quantized(folder.path(), 16), "good");
}

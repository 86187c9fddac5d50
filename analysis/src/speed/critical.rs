//! The critical values that set an interval's width.

use std::f64::consts::{FRAC_2_PI, LN_2, SQRT_2};

/// Past this many pairs the normal curve is close, and errs on the wide side.
const MOST_PAIRS_COUNTED: usize = 2500;
/// Above any quantile that is asked for, even with one degree of freedom and a million comparisons.
const LARGEST_QUANTILE: f64 = 1e12;
/// These narrow that range to less than 1e-12.
const BISECTIONS: usize = 80;

/// From the binomial distribution: how many of `count` sorted values lie beyond each end of their
/// median's interval. It is 0 also where even their whole range is too likely to miss.
pub(super) fn values_outside(count: usize, alpha: f64) -> usize {
    let mut below = 0;
    // The chance that exactly `below` values lie under the true median. It would underflow as a plain number.
    let mut log_chance = -(count as f64) * LN_2;
    let mut tail = 0.0;
    while tail + log_chance.exp() <= alpha / 2.0 {
        tail += log_chance.exp();
        log_chance += ((count - below) as f64 / (below + 1) as f64).ln();
        below += 1;
    }
    below.saturating_sub(1)
}

/// From the distribution of Mann and Whitney's statistic: how many of the ordered pairs lie beyond
/// each end of the interval. `None` if even their whole range is too likely to miss.
pub(super) fn pairs_outside(base: usize, new: usize, alpha: f64) -> Option<usize> {
    if base * new > MOST_PAIRS_COUNTED {
        pairs_outside_by_normal_curve(base, new, alpha)
    } else {
        pairs_outside_by_counting(base, new, alpha)
    }
}

fn pairs_outside_by_normal_curve(base: usize, new: usize, alpha: f64) -> Option<usize> {
    let pairs = (base * new) as f64;
    let deviation = (pairs * (base + new + 1) as f64 / 12.0).sqrt();
    let sigmas = least_that(|sigmas| libm::erfc(sigmas / SQRT_2) <= alpha);
    // The half is the correction for continuity.
    let outside = pairs / 2.0 - 0.5 - sigmas * deviation;
    (outside >= 0.0).then_some(outside as usize)
}

fn pairs_outside_by_counting(base: usize, new: usize, alpha: f64) -> Option<usize> {
    let few = base.min(new);
    let many = base.max(new);
    // The orderings with each count of inverted pairs are the coefficients of a Gaussian binomial. Each step
    // multiplies it by 1 − q^(many + step), and divides it by 1 − q^step.
    let mut orderings = vec![0i128; base * new / 2 + 1];
    orderings[0] = 1;
    let mut all_orderings = 1.0;
    for step in 1..=few {
        for inverted in (many + step..orderings.len()).rev() {
            orderings[inverted] -= orderings[inverted - many - step];
        }
        for inverted in step..orderings.len() {
            orderings[inverted] += orderings[inverted - step];
        }
        all_orderings *= (many + step) as f64 / step as f64;
    }

    let mut outside = None;
    let mut tail = 0.0;
    for (inverted, &count) in orderings.iter().enumerate() {
        tail += count as f64 / all_orderings;
        if tail > alpha / 2.0 {
            break;
        }
        outside = Some(inverted);
    }
    outside
}

/// The size that Student's t passes with a chance of `alpha`.
pub(super) fn student_quantile(freedom: usize, alpha: f64) -> f64 {
    least_that(|size| chance_within(size, freedom) >= 1.0 - alpha)
}

/// The finite series for whole degrees of freedom.
fn chance_within(size: f64, freedom: usize) -> f64 {
    let is_even = freedom.is_multiple_of(2);
    let angle = (size / (freedom as f64).sqrt()).atan();
    let (sin, cos) = angle.sin_cos();
    let mut term = if is_even { 1.0 } else { cos };
    let mut sum = 0.0;
    for power in (freedom % 2..freedom.saturating_sub(1)).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_even { sin * sum } else { (angle + sin * sum) * FRAC_2_PI }
}

/// The least positive number that is large enough.
fn least_that(is_enough: impl Fn(f64) -> bool) -> f64 {
    let mut low = 0.0;
    let mut high = LARGEST_QUANTILE;
    for _ in 0..BISECTIONS {
        let middle = f64::midpoint(low, high);
        if is_enough(middle) {
            high = middle;
        } else {
            low = middle;
        }
    }
    high
}

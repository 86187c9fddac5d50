//! The critical values that set an interval's width.

/// Past this many pairs the normal curve is close, and errs on the wide side.
const MOST_PAIRS_COUNTED: usize = 2500;

/// From the distribution of Mann and Whitney's statistic: how many of the ordered pairs lie beyond
/// each end of the interval. `None` if even their whole range is too likely to miss.
pub(super) fn pairs_outside(base: usize, new: usize, alpha: f64) -> Option<usize> {
    let pairs = base * new;
    if pairs > MOST_PAIRS_COUNTED {
        let deviation = (pairs as f64 * (base + new + 1) as f64 / 12.0).sqrt();
        let sigmas = solve(|sigmas| libm::erfc(sigmas / std::f64::consts::SQRT_2) <= alpha);
        let outside = pairs as f64 / 2.0 - 0.5 - sigmas * deviation;
        return (outside >= 0.0).then_some(outside as usize);
    }
    // The orderings with each count of inverted pairs are the coefficients of a Gaussian binomial.
    let (few, many) = (base.min(new), base.max(new));
    let (mut orderings, mut all) = (vec![0i128; pairs / 2 + 1], 1.0);
    orderings[0] = 1;
    for step in 1..=few {
        (many + step..orderings.len()).rev().for_each(|count| orderings[count] -= orderings[count - many - step]);
        (step..orderings.len()).for_each(|count| orderings[count] += orderings[count - step]);
        all *= (many + step) as f64 / step as f64;
    }
    let mut tail = 0.0;
    let is_rare = |count: &&i128| {
        tail += **count as f64 / all;
        tail <= alpha / 2.0
    };
    orderings.iter().take_while(is_rare).count().checked_sub(1)
}

/// The size that Student's t passes with a chance of `alpha`.
pub(super) fn student_quantile(freedom: usize, alpha: f64) -> f64 {
    solve(|size| chance_within(size, freedom) >= 1.0 - alpha)
}

/// The finite series for whole degrees of freedom.
fn chance_within(size: f64, freedom: usize) -> f64 {
    let angle = (size / (freedom as f64).sqrt()).atan();
    let (sin, cos) = angle.sin_cos();
    let (mut term, mut sum) = (if freedom.is_multiple_of(2) { 1.0 } else { cos }, 0.0);
    for power in (freedom % 2..freedom.saturating_sub(1)).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if freedom.is_multiple_of(2) { sin * sum } else { (angle + sin * sum) * std::f64::consts::FRAC_2_PI }
}

/// The least positive number that is large enough.
fn solve(is_enough: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (0.0, 1e12);
    for _ in 0..80 {
        let middle = f64::midpoint(low, high);
        if is_enough(middle) { high = middle } else { low = middle }
    }
    high
}

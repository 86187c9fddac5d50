//! Why a benchmark's latency may not be the model's.

/// A `change` is a fraction of the earlier time, and negative where the later runs are faster.
#[derive(Debug, Clone)]
pub(crate) enum Evidence {
    /// The later half of the rounds against the earlier half.
    DriftAcrossRounds { change: f64 },
    /// The second half of each burst against its first.
    DriftWithinBursts { change: f64 },
    /// This share of the runs takes over `ratio` times its burst's median.
    Outliers { share: f64, ratio: f64 },
    /// The runs fall into two groups, with these medians.
    Regimes { fast_us: f64, slow_us: f64 },
}

impl Evidence {
    pub(super) fn cause(&self) -> &'static str {
        match self {
            Self::DriftAcrossRounds { .. } | Self::DriftWithinBursts { .. } => "drift",
            Self::Outliers { .. } => "outliers",
            Self::Regimes { .. } => "regimes",
        }
    }

    pub(super) fn numbers(&self) -> Vec<(&'static str, f64)> {
        match *self {
            Self::DriftAcrossRounds { change } => vec![("across_rounds_share", change)],
            Self::DriftWithinBursts { change } => vec![("within_bursts_share", change)],
            Self::Outliers { share, ratio } => vec![("outlier_share", share), ("outlier_ratio", ratio)],
            Self::Regimes { fast_us, slow_us } => vec![("fast_us", fast_us), ("slow_us", slow_us)],
        }
    }
}

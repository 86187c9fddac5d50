use qnnscope_analysis::Error;

/// The process's exit status. Scripts depend on these numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    RuntimeFailed = 3,
}

impl Exit {
    pub(crate) fn of(error: &Error) -> Self {
        if error.is_runtime_failure() { Self::RuntimeFailed } else { Self::BadInput }
    }

    pub(crate) fn check(passed: bool) -> Self {
        if passed { Self::Done } else { Self::CheckFailed }
    }
}

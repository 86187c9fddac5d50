use std::sync::Arc;

/// Hears of work that may take long, such as comparing gigabytes of tensors.
pub trait Progress: Send + Sync {
    /// Work of `steps` steps begins. It has ended when the task is dropped.
    fn start(&self, doing: &str, steps: u64) -> Box<dyn Task>;
}

/// Work in progress.
pub trait Task: Send + Sync {
    /// This many more steps are done. Any thread may say so.
    fn advance(&self, steps: u64);
}

/// Whoever hears of progress, which may be nobody.
#[derive(Clone, Default)]
pub struct Watcher(Option<Arc<dyn Progress>>);

impl Watcher {
    pub(super) fn new(progress: impl Progress + 'static) -> Self {
        Self(Some(Arc::new(progress)))
    }

    pub(crate) fn start(&self, doing: &str, steps: u64) -> Box<dyn Task> {
        match &self.0 {
            Some(progress) => progress.start(doing, steps),
            None => Box::new(Unwatched),
        }
    }
}

impl std::fmt::Debug for Watcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Watcher").finish_non_exhaustive()
    }
}

struct Unwatched;

impl Task for Unwatched {
    fn advance(&self, _steps: u64) {}
}

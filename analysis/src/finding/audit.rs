#[derive(Debug, Clone)]
pub enum Evidence {}

impl Evidence {
    pub(super) fn cause(&self) -> &'static str {
        match *self {}
    }

    pub(super) fn numbers(&self) -> Vec<(&'static str, f64)> {
        match *self {}
    }
}

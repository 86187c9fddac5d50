//! Values that the optimiser knows nothing about.

use core::fmt::{self, Display, Write};
use core::hint::black_box;

use embedded_io::ErrorKind;
use qnnscope_core::Result;
use qnnscope_core::model::{Batch, Event, EventSink};

/// Keeps a function for each expression. Each stands alone, so the linker can say which one panics.
macro_rules! prove {
    ($($expression:expr;)*) => {
        $(core::hint::black_box::<fn()>(|| $crate::unknown::keep($expression));)*
    };
}
pub(crate) use prove;

/// Any value of its type.
pub fn any<T>() -> T {
    loop {
        if let Some(make) = black_box(None::<fn() -> T>) {
            return make();
        }
    }
}

pub fn keep<T>(value: T) {
    black_box(value);
}

pub fn drain(items: impl Iterator) {
    items.for_each(keep);
}

pub fn print(value: impl Display) -> fmt::Result {
    write!(Outside, "{value}")
}

/// A caller's reader, writer or sink, which may answer anything.
pub struct Outside;

impl Write for Outside {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        keep(text);
        any()
    }
}

impl embedded_io::ErrorType for Outside {
    type Error = ErrorKind;
}

impl embedded_io::Read for Outside {
    fn read(&mut self, buffer: &mut [u8]) -> core::result::Result<usize, ErrorKind> {
        keep(buffer);
        any()
    }
}

impl embedded_io::Write for Outside {
    fn write(&mut self, bytes: &[u8]) -> core::result::Result<usize, ErrorKind> {
        keep(bytes);
        any()
    }

    fn flush(&mut self) -> core::result::Result<(), ErrorKind> {
        any()
    }
}

impl EventSink for Outside {
    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        if cfg!(feature = "planted") {
            keep(event.label.as_bytes()[0]);
        }
        keep(event);
        any()
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        keep(batch);
        any()
    }
}

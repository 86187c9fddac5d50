use crate::text::inert;

/// Text as it may stand in XML or HTML, between tags or in a quoted attribute.
pub(super) fn escaped(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

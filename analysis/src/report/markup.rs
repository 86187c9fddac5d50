//! Users' text as it may stand in XML or HTML.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::inert;

/// Words in a script that runs from right to left. `page/script/elements.js` has the same pattern.
static RIGHT_TO_LEFT: LazyLock<Regex> = LazyLock::new(|| {
    let letters = r"[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]+";
    Regex::new(&format!(r"{letters}(?:[ _\u200c\u200d]+{letters})*")).expect("the pattern is fixed")
});

/// Between tags or in a quoted attribute.
pub(super) fn escaped(text: &str) -> String {
    let text = inert(text);
    if !text.contains(['&', '<', '>', '"']) {
        return text.into_owned();
    }
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Between HTML's tags. Left alone, a name in Hebrew or Arabic would swap places with the figures after it.
pub(super) fn html_text(text: &str) -> String {
    isolated(&escaped(text), "<bdi>$0</bdi>").into_owned()
}

/// The same where no element may stand: in a picture, or in a page's title.
pub(super) fn bare_text(text: &str) -> String {
    isolated(&escaped(text), "\u{2068}$0\u{2069}").into_owned()
}

fn isolated<'a>(text: &'a str, replacement: &str) -> Cow<'a, str> {
    if text.is_ascii() { text.into() } else { RIGHT_TO_LEFT.replace_all(text, replacement) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_run_from_right_to_left_are_set_apart() {
        assert_eq!(html_text("at שכבה ראשונה_2: 9 µs"), "at <bdi>שכבה ראשונה</bdi>_2: 9 µs");
        assert_eq!(html_text("طبقة, <شبكة>"), "<bdi>طبقة</bdi>, &lt;<bdi>شبكة</bdi>&gt;");
        assert_eq!(bare_text("טור: 层"), "\u{2068}טור\u{2069}: 层");
    }
}

//! Pictures and the page.

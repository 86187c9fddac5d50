use std::fs::{File, write};

use crate::qnnscope;
use crate::support::assert_contains;

const LOG: &str = "\
     0.0ms [WARNING] QnnDsp <W> Initializing HtpProvider
     0.0ms [ ERROR ] QnnDsp <E> in[0] has rank 6, and at most 5 is supported
     0.0ms [ ERROR ] QnnDsp <E> Failed to validate op /head/Mul with error 0xc26
";

#[test]
fn it_names_the_operator_the_line_and_the_fix() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("run.log"), LOG).unwrap();
    let said = qnnscope!("explain", "run.log").within(&folder).stdout();
    assert_contains(&said, &["[op-rejected]", "The operator is /head/Mul.", "Line 2:", "rank 6", "Line 3:", "Change"]);
}

#[test]
fn powershell_output_comes_through_stdin() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.log");
    let text = format!("\u{feff}{}", LOG.replace("/head", "\x1b[1m/head\x1b[0m").replace('\n', "\r\n"));
    write(&path, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()).unwrap();
    let mut run = qnnscope!("explain", "-");
    run.0.stdin(File::open(path).unwrap());
    let found = run.json();
    assert_eq!([&found["cause"], &found["op"]], ["op-rejected", "/head/Mul"]);
    assert_eq!(found["line"], 3);
}

#[test]
fn another_kind_of_file_is_refused_and_unrelated_text_is_questioned() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("libQnnHtp.so"), b"\x7fELF QnnDsp <E> SSR Detected").unwrap();
    write(folder.path().join("notes.txt"), "Buy milk.\n").unwrap();
    assert_contains(&qnnscope!("explain", "libQnnHtp.so").within(&folder).refusal(), &["libQnnHtp.so", "not a log"]);
    assert_contains(&qnnscope!("explain", "notes.txt").within(&folder).stdout(), &["never mentions QNN"]);
}

use super::*;
use crate::Error;
use crate::model::{EventKind, EventSink, Phase, Unit, Value};

/// Worked out from docs/capture.md.
const TWO_RUNS: &[u8] = b"\x89QSC\x01\0\0\0\
    \x01\x07\x03soc\x0257\
    \x02\x0e\x02op\x94\x03\x00\xac\x02\x03\x00\x00\x00\x00\x00\
    \x03\x05\x05\x01\x01g\x00\
    \x04\x06\x03npu\xcf\x0f\
    \x03\x05\x05\x01\x01g\x00\
    \x07\x00";

fn records() -> [Record<'static>; 5] {
    let end = Record::End(Batch::new(Phase::Execute, Some("g")));
    [
        Record::Note { key: "soc", value: "57" },
        Record::Event(Event::new("op", EventKind::OPERATOR, Value::Integer(300), Unit::Cycles)),
        end,
        Record::Reading(Reading::Temperature { zone: "npu", millidegrees: -1000 }),
        end,
    ]
}

fn read(file: &[u8]) -> (Vec<Record<'_>>, bool) {
    let mut reader = Reader::new(file).unwrap();
    (reader.by_ref().map(Result::unwrap).collect(), reader.is_finished())
}

#[test]
fn the_writer_writes_the_documented_bytes() {
    let mut buffer = [0; 100];
    let mut writer = Writer::new(&mut buffer[..]).unwrap();
    for record in records() {
        match record {
            Record::Note { key, value } => writer.note(key, value),
            Record::Event(event) => writer.event(&event),
            Record::End(batch) => writer.end(&batch),
            Record::Reading(reading) => writer.reading(reading),
            _ => unreachable!(),
        }
        .unwrap();
    }
    let used = 100 - writer.finish().unwrap().len();
    // The sample's event ends in a byte from a later writer, which this one does not write.
    let mut expected = TWO_RUNS.to_vec();
    expected[18] -= 1;
    expected.remove(32);
    assert_eq!(buffer[..used], expected);
}

#[test]
fn later_fields_and_records_are_passed_over() {
    let with_unknown = [&TWO_RUNS[..8], b"\xc8\x03new", &TWO_RUNS[8..]].concat();
    assert_eq!(read(&with_unknown), (records().to_vec(), true));
}

#[test]
fn any_cut_keeps_the_complete_records_and_is_noticed() {
    let ends = [17, 33, 40, 48, 55];
    for length in 8..TWO_RUNS.len() {
        let complete = ends.iter().filter(|&&end| end <= length).count();
        assert_eq!(read(&TWO_RUNS[..length]), (records()[..complete].to_vec(), false), "{length}");
    }
    assert_eq!(read(&[&TWO_RUNS[..40], &[0; 64]].concat()), (records()[..3].to_vec(), false));
}

#[test]
fn a_later_version_and_a_full_buffer_are_errors() {
    let unsupported = Error::Unsupported { what: "capture version", found: 2 };
    assert_eq!(Reader::new(b"\x89QSC\x02\0\0\0").unwrap_err(), unsupported);
    assert_eq!(Writer::new(&mut [0; 10][..]).unwrap().note("soc", "SM8650"), Err(Error::Io));
}

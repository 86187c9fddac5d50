//! The profile readers and the statistics, through the public API.

use qnnscope_core::format::profile::etdump::EtDump;
use qnnscope_core::format::profile::{Ending, csv, log};
use qnnscope_core::model::{Batch, Clock, Event, EventKind, EventSink, Phase, Unit, Value};
use qnnscope_core::profile::{Bin, Series, Statistics, Summary};
use qnnscope_core::{Error, Result};

fn data(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../tests/data/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Each event's label, value, unit and depth.
type Run = Vec<(String, Option<f64>, Unit, u8)>;

/// The backend's events in each inference, and the graphs' names.
#[derive(Debug, Default, PartialEq)]
struct Inferences {
    runs: Vec<Run>,
    graphs: Vec<Option<String>>,
}

#[derive(Default)]
struct Collector(Inferences, Run);

impl EventSink for Collector {
    fn event(&mut self, event: &Event<'_>) -> Result<()> {
        if event.clock == Clock::Backend {
            self.1.push((event.label.to_owned(), event.value.number(), event.unit, event.depth));
        }
        Ok(())
    }

    fn end(&mut self, batch: &Batch<'_>) -> Result<()> {
        let events = std::mem::take(&mut self.1);
        if batch.phase == Phase::Execute {
            self.0.runs.push(events);
            self.0.graphs.push(batch.graph.map(str::to_owned));
        }
        Ok(())
    }
}

fn collect(read: impl FnOnce(&mut Collector) -> Result<Ending>) -> Result<(Ending, Inferences)> {
    let mut collector = Collector::default();
    Ok((read(&mut collector)?, collector.0))
}

fn whole_csv(text: &[u8]) -> Result<(Ending, Inferences)> {
    collect(|sink| csv::Rows::new(text)?.read(sink))
}

fn viewer_csv() -> Vec<u8> {
    let run = |graph: &str| {
        format!(
            "7,EXECUTE,90,US,NETRUN,ROOT,Graph 0: {graph}\n\
             7,EXECUTE,500,CYCLES,BACKEND,ROOT,Accelerator (execute) time (cycles)\n\
             7,EXECUTE,500,CYCLES,BACKEND,SUB-EVENT,conv:OpId_21 (cycles)\n\
             7,EXECUTE,\"HVX, HMX\",CYCLES,BACKEND,SUB-SUB-EVENT,Resources\n\
             7,EXECUTE,80,US,BACKEND,ROOT,QNN (execute) time\n"
        )
    };
    let runs = [run("prefill"), run("decode")].concat().repeat(3);
    format!("Backend version, v2.47\n{}\n{runs}9,EXECUTE IPS,12.5,INF/SEC,NETRUN,ROOT,null\n", csv::COLUMNS.join(", "))
        .into()
}

#[test]
fn a_log_and_its_csv_give_the_same_events_however_they_are_fed() {
    for (case, runs) in [("cnn_a8w8", 6), ("odd_names", 6), ("multi_partition", 12)] {
        let (binary, text) =
            (data(&format!("onnxruntime/{case}/profile.log")), data(&format!("onnxruntime/{case}/profile.csv")));
        let expected = collect(|sink| log::read(&binary, sink)).unwrap();
        assert_eq!((expected.0, expected.1.runs.len()), (Ending::Complete, runs));
        assert_eq!(collect(|sink| log::read_from(&binary[..], &mut [0; 4096], sink)).unwrap(), expected);
        assert_eq!(whole_csv(&text).unwrap().1.runs, expected.1.runs);
        assert_eq!(collect(|sink| csv::read_from(&text[..], &mut [0; 512], sink)), whole_csv(&text));
    }
}

#[test]
fn a_graphs_name_outlives_the_buffer_that_it_came_in() {
    let text = viewer_csv();
    for size in 140..300 {
        let (ending, found) = collect(|sink| csv::read_from(&text[..], &mut vec![0; size], sink)).unwrap();
        let names: Vec<_> = found.graphs.iter().flatten().collect();
        assert_eq!(ending, Ending::Complete);
        assert_eq!(names, ["prefill", "decode"].repeat(3));
    }
    assert!(matches!(
        collect(|sink| csv::read_from(&text[..], &mut [0; 40], sink)),
        Err(Error::ScratchTooSmall { .. })
    ));
}

#[test]
fn the_parts_of_a_csv_read_as_the_whole_does() {
    for text in [viewer_csv(), data("onnxruntime/multi_partition/profile.csv")] {
        let splits: Vec<_> =
            (0..text.len()).step_by(97).filter_map(|at| csv::Rows::new(&text).unwrap().split(at)).collect();
        assert!(splits.len() > 5);
        for (first, second) in splits {
            assert_eq!(collect(|sink| first.read(sink).and(second.read(sink))), whole_csv(&text));
        }
    }
}

#[test]
fn a_cut_file_keeps_its_whole_runs_and_no_others() {
    type Reader = fn(&[u8]) -> Result<(Ending, Inferences)>;
    let files: [(Vec<u8>, Reader, usize); 3] = [
        (viewer_csv(), whole_csv, 1),
        (data("onnxruntime/cnn_a8w8/profile.csv"), whole_csv, 13),
        (data("onnxruntime/cnn_a8w8/profile.log"), |bytes| collect(|sink| log::read(bytes, sink)), 7),
    ];
    for (file, read, step) in files {
        let whole = read(&file).unwrap().1.runs;
        let prefixes: Vec<_> = (0..file.len()).step_by(step).filter_map(|len| read(&file[..len]).ok()).collect();
        assert!(prefixes.iter().all(|(_, found)| whole.starts_with(&found.runs)));
        let noticed = prefixes.iter().filter(|(ending, _)| *ending == Ending::Cut).count();
        assert!(noticed * 10 > prefixes.len() * 9, "{noticed} of {}", prefixes.len());
    }
    let dump = data("executorch/cpu_fallback/etdump.etdp");
    assert!((0..dump.len()).all(|len| matches!(EtDump::parse(&dump[..len]), Err(Error::Truncated { .. }))));
}

/// A log whose one event has `children` children that are all one event, and so on for `levels`.
fn log_of_shared_events(levels: usize, children: u32) -> Vec<u8> {
    const ROOT_FIELDS: u32 = 4;
    const EVENT_FIELDS: u32 = 12;
    // The offset to the root; a field list with only field 1; one with only field 4.
    let mut words: Vec<u32> = vec![28, 8 | 8 << 16, 4 << 16, 14 | 8 << 16, 0, 0, 4];
    for (fields, count) in [(ROOT_FIELDS, 1)]
        .into_iter()
        .chain(std::iter::repeat_n((EVENT_FIELDS, children), levels))
        .chain([(EVENT_FIELDS, 0)])
    {
        words.extend([4 * words.len() as u32 - fields, 4, count]);
        words.extend((1..=count).rev().map(|left| 4 * left));
    }
    [4 * words.len() as u32].iter().chain(&words).flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn a_log_that_is_too_deep_or_shares_its_events_is_refused() {
    let read =
        |levels, children| collect(|sink| log::read(&log_of_shared_events(levels, children), sink)).map(|read| read.0);
    assert_eq!(read(64, 1), Ok(Ending::Complete));
    assert!(matches!(read(65, 1), Err(Error::TooLarge { limit: 64, .. })));
    assert!(matches!(read(40, 8), Err(Error::TooLarge { .. })));
}

#[test]
fn dumped_tensors_equal_those_that_executorch_decodes() {
    let decoded: serde_json::Value =
        serde_json::from_slice(&data("executorch/dump_classifier_8a8w/etdump.json")).unwrap();
    let events =
        decoded["run_data"][1]["events"].as_array().unwrap().iter().filter_map(|event| event.get("debug_event"));
    let described = |event: &serde_json::Value| {
        let tensor = &event["debug_entry"]["tensor"];
        serde_json::json!([event["delegate_debug_id_str"], tensor["sizes"], tensor["offset"]])
    };
    let (file, mut found) = (data("executorch/dump_classifier_8a8w/etdump.etdp"), Vec::new());
    let dump = EtDump::parse(&file).unwrap();
    dump.tensors(|tensor| found.push(serde_json::json!([tensor.name, *tensor.shape, tensor.offset]))).unwrap();
    assert_eq!(found, events.map(described).collect::<Vec<_>>());
}

fn run(statistics: &mut Statistics<'_>, graph: &str, operators: &[(&str, u64)]) -> Result<()> {
    for &(name, cycles) in operators {
        statistics.event(&Event::new(name, EventKind::OPERATOR, Value::Integer(cycles), Unit::Cycles))?;
    }
    statistics.end(&Batch::new(Phase::Execute, Some(graph)))
}

#[test]
fn graphs_are_told_apart_by_their_operators_or_their_names() {
    let (mut series, mut names, mut bins) = ([Series::EMPTY; 9], [0; 32], [Bin::EMPTY; 36]);
    let mut statistics = Statistics::new(&mut series, &mut names, &mut bins).unwrap();
    for step in 0..3 {
        run(&mut statistics, "f", &[("in", 10 + step), ("a", 1)]).unwrap();
        run(&mut statistics, "f", &[("in", 20 + step), ("b", 2)]).unwrap();
        run(&mut statistics, "g", &[("in", 30 + step), ("a", 3)]).unwrap();
    }
    assert_eq!(run(&mut statistics, "h", &[("in", 0), ("a", 0)]), Err(Error::ScratchTooSmall { need: 12 }));
    statistics.discard_open_batch();
    let rows: Vec<_> = statistics.rows().map(|row| (row.graph, row.name, row.summary.median)).collect();
    assert_eq!(rows, [(0, "in", 11.0), (0, "a", 1.0), (1, "in", 21.0), (1, "b", 2.0), (2, "in", 31.0), (2, "a", 3.0)]);
}

#[test]
fn percentiles_are_exact_with_room_and_within_the_stated_error_without() {
    let mut random = fastrand::Rng::with_seed(7);
    let values: Vec<u64> = (0..2000).map(|_| random.u64(150_000..160_000) * [1, 1, 1, 3][random.usize(..4)]).collect();
    let mut sorted: Vec<f64> = values.iter().map(|&value| value as f64).collect();
    sorted.sort_by(f64::total_cmp);
    let exact = [sorted[999].midpoint(sorted[1000]), 0.9 * sorted[1799] + 0.1 * sorted[1800]];
    for (room, largest_error) in [(2000, 0.0), (64, 1024.0), (16, 4096.0), (2, 200_000.0)] {
        let (mut series, mut names, mut bins) = ([Series::EMPTY; 2], [0; 8], vec![Bin::EMPTY; 2 * room]);
        let mut statistics = Statistics::new(&mut series, &mut names, &mut bins).unwrap();
        values.iter().for_each(|&value| run(&mut statistics, "", &[("op", value)]).unwrap());
        let found = statistics.rows().next().unwrap().summary;
        assert!(found.percentile_error <= largest_error, "{room}: {found:?}");
        assert!(
            [found.median - exact[0], found.p90 - exact[1]]
                .iter()
                .all(|miss| miss.abs() <= found.percentile_error + 1e-6)
        );
        assert_eq!((found.min, found.max, found.sum), (sorted[0], sorted[1999], sorted.iter().sum()));
    }
}

#[test]
fn a_small_spread_on_a_large_mean_survives() {
    assert_eq!(Summary::of_sorted(&[1e15, 1e15 + 2.0, 1e15 + 4.0]).stddev, 2.0);
}

use serde_json::json;

use super::{Files, HEADER, inference};
use crate::qnnscope;
use crate::support::profiles::{assert_equals_the_inspector, backend_figures, list, named, slices_of_trace};
use crate::support::{assert_contains, assert_near, data, read_json};

fn five_runs() -> Vec<String> {
    let runs = [(9000, 7000), (1000, 100), (1000, 200), (1000, 300), (1000, 600)];
    runs.map(|(time, conv)| inference(time, &[("add", 100), ("conv", conv)])).into()
}

#[test]
fn figures_cover_the_runs_after_the_cold_one() {
    let files = Files::new();
    let profile = qnnscope!("profile", files.profile("run.csv", five_runs())).json();
    let graph = &profile["graphs"][0];
    assert_eq!(
        json!([profile["source"], graph["runs"], graph["warmup"], graph["cold_us"]]),
        json!(["device", 5, 1, 9000.0])
    );
    let conv = &graph["ops"][0];
    assert_eq!(json!([conv["name"], conv["op_id"], conv["share"]]), json!(["conv", 1, 0.75]));
    let expected =
        [("count", 4.0), ("sum", 1200.0), ("median", 250.0), ("p90", 510.0), ("p99", 591.0), ("stddev", 216.025)];
    expected.into_iter().for_each(|(key, value)| assert_near(&conv["cycles"][key], value, 1e-3));
    let overhead: Vec<_> = list(&graph["overhead"]).iter().map(|part| json!([part["part"], part["us"]])).collect();
    assert_eq!(
        json!(overhead),
        json!([["qnn_cpu", 50.0], ["rpc", 200.0], ["qnn_npu", 50.0], ["waiting", 100.0], ["compute", 600.0]])
    );
}

#[test]
fn each_pooled_file_has_its_own_warm_up_and_its_own_operator_numbers() {
    let files = Files::new();
    let first = files.profile("a.csv", five_runs());
    let second = files.profile("b.csv", five_runs().iter().map(|run| run.replace("OpId_", "OpId_4")));
    let graphs = qnnscope!("profile", first, second).json()["graphs"].take();
    assert_eq!(
        json!([list(&graphs).len(), graphs[0]["runs"], graphs[0]["ops"][0]["cycles"]["max"]]),
        json!([1, 10, 600])
    );
    assert_contains(&qnnscope!("profile", first, "--warmup", "5").refusal(), &["has 5 runs", "--warmup 4"]);
    assert_contains(
        &qnnscope!("profile", first, data("onnxruntime/fp16/profile.csv")).refusal(),
        &["emulator", "a.csv"],
    );
}

#[test]
fn two_regimes_are_named() {
    let files = Files::new();
    let runs = (0..21).map(|run| inference(1000, &[("matmul", if run < 9 { 156_000 } else { 400_000 })]));
    let text = qnnscope!("profile", files.profile("run.csv", runs)).stdout();
    assert_contains(&text, &["two regimes: matmul takes 156,000 cycles in 8 runs and 400,000 cycles in 12"]);
}

#[test]
fn a_graph_gives_types_and_fusion_partners() {
    let run =
        || qnnscope!("profile", data("onnxruntime/fp16/profile.csv"), "--graph", data("onnxruntime/fp16/graph.json"));
    let ops = run().json()["graphs"][0]["ops"].take();
    let stem = named(&ops, "stem_op_token_1");
    assert_eq!(json!([stem["type"], stem["cycles"]["max"], stem["fused_into"]]), json!(["Conv2d", 0, "stem_relu"]));
    assert!((list(&ops).iter().map(|op| op["share"].as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-12);
    assert_contains(&run().stdout(), &["includes stem_op_token_1", "x86 emulator"]);
}

#[test]
fn partitions_and_methods_are_graphs_of_their_own() {
    let cases = [
        ("onnxruntime/multi_partition/profile.csv", 6),
        ("executorch/cpu_fallback/etdump.etdp", 3),
        ("executorch/multi_method/etdump.etdp", 3),
    ];
    for (file, runs) in cases {
        let profile = qnnscope!("profile", data(file)).json();
        assert_eq!(
            list(&profile["graphs"]).iter().map(|graph| &graph["runs"]).collect::<Vec<_>>(),
            [runs, runs],
            "{file}"
        );
    }
    for file in ["profile.csv", "profile.log"] {
        let profile = qnnscope!("profile", data("onnxruntime/multi_partition").join(file)).json();
        assert_eq!(profile["compile_us"], 21_035.0 + 24_175.0, "the first compile is written twice");
    }
}

#[test]
fn an_etdump_gives_the_inspectors_percentiles() {
    assert_equals_the_inspector(&data("executorch/classifier_8a8w"));
}

#[test]
fn a_csv_of_many_parts_keeps_every_run_and_its_line_numbers() {
    let (files, name) = (Files::new(), "n".repeat(20_000));
    let runs = || (0..500).map(|run| inference(1000, &[(&name, run)]));
    let cycles = &qnnscope!("profile", files.profile("run.csv", runs())).json()["graphs"][0]["ops"][0]["cycles"];
    assert_eq!(json!([cycles["count"], cycles["sum"]]), json!([499, 499 * 250]));
    let damaged = files.profile("bad.csv", runs().chain(["0,NODE,many,CYCLES,BACKEND,SUB-EVENT,x\n".into()]));
    assert_contains(&qnnscope!("profile", damaged).refusal(), &["bad.csv", "line 3502", "whole number"]);
}

#[test]
fn operators_that_only_later_parts_of_a_csv_have_keep_their_own_runs() {
    let (files, names) = (Files::new(), ["a", "b", "c"].map(|letter| letter.repeat(20_000)));
    let runs = (0..600).map(|run| inference(1000, &[(&names[run / 200], run as u64)]));
    let profile = qnnscope!("profile", files.profile("run.csv", runs), "--warmup", "0").json();
    let ops = list(&profile["graphs"]).iter().map(|graph| &graph["ops"][0]);
    let found: Vec<_> = ops.map(|op| json!([op["name"], op["cycles"]["min"], op["cycles"]["max"]])).collect();
    assert!(json!(found) == json!([[names[0], 0, 199], [names[1], 200, 399], [names[2], 400, 599]]));
}

#[test]
fn a_csv_that_went_through_a_spreadsheet_reads_the_same() {
    let (files, path) = (Files::new(), data("onnxruntime/odd_names/profile.csv"));
    let text = std::fs::read_to_string(&path).unwrap();
    let resaved = |separator: &str, cell: fn(&str) -> String| {
        text.lines()
            .map(|line| line.split(',').map(cell).collect::<Vec<_>>().join(separator) + "\r\n")
            .collect::<String>()
    };
    let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
    let grouped = |cell: &str| match cell.parse::<u32>() {
        Ok(number @ 1000..1_000_000) => format!("{}.{:03}", number / 1000, number % 1000),
        _ => cell.to_owned(),
    };
    let forms: [Vec<u8>; 4] = [
        format!("\u{feff}My profile;;\r\n\r\n{};;;\r\n", resaved(";", quoted)).into(),
        resaved(",", quoted).into(),
        resaved(",", grouped).into(),
        format!("\u{feff}{}", resaved("\t", str::to_owned)).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let expected = backend_figures(&path.with_extension("log"));
    forms.into_iter().for_each(|form| assert_eq!(backend_figures(&files.write("saved.csv", form)), expected));
}

#[test]
fn a_cut_or_filtered_profile_says_so() {
    let (files, text) = (Files::new(), HEADER.to_owned() + &five_runs().concat());
    let cut = qnnscope!("profile", files.write("cut.csv", &text[..text.len() - 9])).json();
    assert_eq!(json!([cut["partial"], cut["graphs"][0]["runs"]]), json!([true, 4]));
    assert_contains(&qnnscope!("profile", files.write("early.csv", &text[..300])).refusal(), &["early.csv", "cut off"]);
    let filtered: String = text.split_inclusive('\n').filter(|line| !line.contains("add:")).collect();
    assert_contains(&qnnscope!("profile", files.write("filtered.csv", filtered)).stdout(), &["Rows are missing: 25 %"]);
    assert_contains(
        &qnnscope!("profile", data("onnxruntime/fp16/graph.json")).refusal(),
        &["not a profile", "inspect"],
    );
}

#[test]
fn a_trace_has_every_operator_of_every_run() {
    let slices = slices_of_trace(&data("onnxruntime/odd_names/profile.log"));
    for name in ["say \"hi\"_op_token_13", "层_é_🙂_op_token_31", "QNN (execute) time"] {
        assert_eq!(slices.iter().filter(|slice| slice["name"] == name).count(), 6, "{name}");
    }
}

#[test]
fn a_file_that_names_its_graphs_is_pooled_with_one_that_does_not() {
    let case = data("onnxruntime/multi_partition");
    let graphs = qnnscope!("profile", case.join("profile.csv"), case.join("profile.log")).json()["graphs"].take();
    let names = read_json(case.join("info.json"))["graphs"].take();
    assert_eq!(list(&graphs).len(), 2);
    for graph in list(&names) {
        assert_eq!(named(&graphs, graph["name"].as_str().unwrap())["runs"], 12);
    }
}

#[test]
fn regimes_on_the_emulator_are_not_blamed_on_a_clock() {
    let files = Files::new();
    let runs = (0..21).map(|run| inference(if run < 9 { 1000 } else { 3000 }, &[("add", 100)]));
    // Only hardware reports an RPC time, which is each run's first row.
    let emulated = runs.map(|run| run.split_once('\n').unwrap().1.to_owned());
    let text = qnnscope!("profile", files.profile("run.csv", emulated)).stdout();
    assert_contains(&text, &["two regimes", "the host's noise"]);
    assert!(!text.contains("clock"), "{text}");
}

#[test]
fn an_operator_that_leads_through_one_slow_run_is_said_to() {
    let files = Files::new();
    let runs = [10, 10, 10, 9000, 10].map(|cycles| inference(1000, &[("copy", cycles), ("conv", 500)]));
    let text = qnnscope!("profile", files.profile("run.csv", runs)).stdout();
    assert_contains(&text, &["copy costs the most", "up to 9,000 cycles: by medians conv does"]);
}

#[test]
fn a_time_that_only_some_runs_have_is_no_overhead() {
    let files = Files::new();
    let fast = vec![inference(1000, &[("add", 100)]); 4];
    let slow = vec![inference(9000, &[("add", 100)]).replace("RPC (execute) time", "Another time"); 9];
    let both = files.profile("run.csv", [fast, slow].concat());
    let overhead = qnnscope!("profile", both).json()["graphs"][0]["overhead"].take();
    let parts: Vec<_> = list(&overhead).iter().map(|part| json!([part["part"], part["us"]])).collect();
    assert_eq!(json!(parts), json!([["qnn_cpu", 2250.0], ["qnn_npu", 450.0], ["waiting", 900.0], ["compute", 5400.0]]));
}

#[test]
fn a_page_has_the_answer_and_names_stay_text_in_it() {
    let files = Files::new();
    let profile = files.profile("run.csv", [inference(1000, &[("<b>a&b", 300), ("add", 100)])]);
    let page = files.write("out.html", "");
    qnnscope!("profile", profile, "-o", page).stdout();
    let page = std::fs::read_to_string(page).unwrap();
    assert_contains(&page, &["<h1>&lt;b&gt;a&amp;b costs the most", "<td>add</td>", ">25.0 %</td>"]);
    assert!(!page.contains("<b>"), "{page}");
}

#[test]
fn a_csv_that_was_sorted_is_refused() {
    let files = Files::new();
    let text = std::fs::read_to_string(data("onnxruntime/cnn_a8w8/profile.csv")).unwrap();
    let refuses = |rows: &[&str]| {
        let sorted = files.profile("sorted.csv", [rows.concat()]);
        assert_contains(&qnnscope!("profile", sorted).refusal(), &["sorted.csv", "have been sorted"]);
    };
    let written: Vec<&str> = text.split_inclusive('\n').skip(1).collect();
    let mut by_time = written.clone();
    by_time.sort_by_key(|row| std::cmp::Reverse(row.split(',').nth(2).unwrap().parse::<u64>().unwrap()));
    refuses(&by_time);
    let (message, unit, level) = (1, 3, 5);
    for column in [message, unit, level] {
        let mut rows = written.clone();
        rows.sort_by_key(|row| row.split(',').nth(column));
        refuses(&rows);
    }

    let callers = "0,EXECUTE,900,US,NETRUN,ROOT,Graph 0: model\n";
    let backends = "0,EXECUTE,800,US,BACKEND,ROOT,QNN (execute) time\n";
    refuses(&[backends, backends, callers, callers]);
    let [add, conv] = ["add", "conv"].map(|name| format!("0,EXECUTE,5,US,BACKEND,SUB-EVENT,{name}\n"));
    refuses(&[callers, backends, callers, backends, &add, &conv, &conv, &add]);
    let call = "0,BACKEND,700,US,BACKEND,ROOT,RPC (execute) time\n";
    refuses(&[call, call, call, backends, backends, backends]);
    let last_stage = "0,DE-INIT,70,US,NETRUN,ROOT,null\n";
    refuses(&[callers, callers, last_stage, "0,EXECUTE,5,CYCLES,BACKEND,SUB-EVENT,conv:OpId_2 (cycles)\n"]);
}

#[test]
fn a_profile_of_the_viewer_joined_to_one_of_onnx_runtime_is_refused() {
    let files = Files::new();
    let runtimes = inference(1000, &[("conv", 300), ("add", 100)]);
    let viewers = format!("0,EXECUTE,1100,US,NETRUN,ROOT,Graph 0: model\n{runtimes}0,DE-INIT,70,US,NETRUN,ROOT,null\n");
    for [first, second] in [[&runtimes, &viewers], [&viewers, &runtimes]] {
        let joined = files.profile("joined.csv", [format!("{first}{HEADER}{second}")]);
        assert_contains(&qnnscope!("profile", joined).refusal(), &["joined.csv", "joined from two tools"]);
    }
}

#[test]
fn operators_without_numbers_may_share_their_names() {
    let run = |graph: &str, names: &[&str]| {
        let rows: String = names.iter().map(|name| format!("0,EXECUTE,5,US,BACKEND,SUB-EVENT,{name}\n")).collect();
        format!("0,EXECUTE,90,US,NETRUN,ROOT,Graph 0: {graph}\n0,EXECUTE,80,US,BACKEND,ROOT,QnnGraph_execute\n{rows}")
    };
    let files = Files::new();
    let runs = [run("head", &["add"]), run("body", &["conv", "conv", "relu", "relu"])];
    assert_eq!(list(&qnnscope!("profile", files.profile("gpu.csv", runs)).json()["graphs"]).len(), 2);
}

#[test]
fn a_name_ends_at_its_unit_only_where_a_column_follows() {
    let files = Files::new();
    let name_in = |header: &str, run: String| {
        qnnscope!("profile", files.write("run.csv", header.to_owned() + &run)).json()["graphs"][0]["ops"][0]["name"]
            .take()
    };
    assert_eq!(name_in(HEADER, inference(1000, &[("f (cycles),g", 300)])), "f (cycles),g");
    let with_sources = inference(1000, &[("conv", 300)]).replace("OpId_0 (cycles)", "OpId_0 (cycles),source (cycles)");
    assert_eq!(name_in(&HEADER.replace('\n', ",ONNX Source Ops\n"), with_sources), "conv");
}

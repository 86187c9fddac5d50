use serde_json::{Value, json};

use super::chain::{Chain, LAYERS, read_floats, write_floats};
use crate::qnnscope;
use crate::support::{assert_contains, assert_near, data};

fn blamed(culprit: &str, cause: &str) -> (Value, Value) {
    (culprit.into(), cause.into())
}

#[test]
fn a_healthy_run_is_pooled_over_its_samples_and_blames_nothing() {
    let run = Chain::default().run();
    let result = run.compare(&["--check"]).json();
    for (depth, name) in LAYERS.iter().enumerate() {
        let tensor = &result["tensors"][depth];
        assert_eq!((&tensor["name"], &tensor["status"], &tensor["samples"]), (&json!(name), &json!("good"), &json!(3)));
        assert_near(&tensor["sqnr_db"], run.sqnr_db(depth), 1e-3);
    }
    assert_near(&result["tensors"][0]["floor_db"], run.sqnr_db(0), 1e-2);
    assert_eq!(run.verdict(), (Value::Null, "none".into()));
}

#[test]
fn each_fault_is_named_where_it_starts() {
    let cases = [
        (Chain::with(2, |layer| layer.reach = 0.8), blamed("two", "clipping")),
        (Chain::with(3, |layer| layer.reach = 40.0), blamed("three", "coarse_step")),
        (Chain::with(1, |layer| layer.gain = 0.9), blamed("one", "weight_scale")),
        (Chain::with(4, |layer| layer.gain = 1.3), blamed("four", "weight_scale")),
        (Chain::with(0, |layer| layer.shift = -40.0), blamed("input", "input_zero_point")),
        (Chain::with(2, |layer| layer.shift = 20.0), blamed("two", "unknown")),
        (Chain { channels_last: true, ..Chain::default() }, (Value::Null, "layout".into())),
    ];
    for (chain, expected) in cases {
        assert_eq!(chain.run().verdict(), expected);
    }
}

#[test]
fn a_run_that_was_fed_the_sources_order_is_recognised() {
    let run = Chain { channels_last: true, misfed: true, ..Chain::default() }.run();
    assert_eq!(run.verdict(), blamed("input", "layout"));
    (0..3).for_each(|n| std::fs::remove_file(run.path(&format!("device/Result_{n}/input_native.raw"))).unwrap());
    assert_eq!(run.verdict(), blamed("one", "layout"));
}

#[test]
fn a_reference_in_the_graphs_own_order_is_no_fault() {
    let run = Chain { channels_last: true, misfed: true, ..Chain::default() }.run();
    let verdict =
        &qnnscope!("compare", "device", "device", "--graph", "graph.json").within(run.path("")).json()["verdict"];
    assert_eq!(verdict["cause"], "none");
}

#[test]
fn what_follows_a_fault_has_inherited_it() {
    let result = Chain::with(2, |layer| layer.reach = 0.8).run().compare(&["--check"]).json_exiting(1);
    let statuses: Vec<_> = result["tensors"].as_array().unwrap().iter().map(|tensor| &tensor["status"]).collect();
    assert_eq!(statuses, ["good", "good", "bad", "inherited", "inherited"]);
}

#[test]
fn an_independent_fault_is_ranked_after_the_first() {
    let mut chain = Chain::with(1, |layer| layer.reach = 0.7);
    chain.layers[3].reach = 40.0;
    let verdict = &chain.run().compare(&[]).json()["verdict"];
    assert_eq!((&verdict["culprit"], &verdict["cause"]), (&json!("one"), &json!("clipping")));
    let [second] = &verdict["further"].as_array().unwrap()[..] else { panic!("{verdict}") };
    assert_eq!((&second["culprit"], &second["cause"]), (&json!("three"), &json!("coarse_step")));
}

#[test]
fn the_numbers_are_those_of_the_planted_fault() {
    let numbers = |chain: Chain| chain.run().compare(&[]).json()["verdict"]["numbers"].take();
    assert_near(&numbers(Chain::with(2, |layer| layer.gain = 0.5))["gain"], 0.5, 0.005);
    assert_near(&numbers(Chain::with(0, |layer| layer.shift = -40.0))["shift_steps"], -40.0, 0.05);
    assert_near(&numbers(Chain::with(2, |layer| layer.shift = 20.0))["bias"], 20.0 * 2.5 / 128.0, 0.002);
    assert_near(&numbers(Chain::with(3, |layer| layer.reach = 40.0))["range_low"], -40.0, 1e-6);
}

#[test]
fn a_nan_is_blamed_on_the_side_that_has_it() {
    let run = Chain::default().run();
    let path = run.path("reference/Result_1/two.raw");
    let mut values = read_floats(&path);
    (values[3], values[90]) = (f32::NAN, f32::INFINITY);
    write_floats(&path, &values);
    assert_eq!(run.verdict(), blamed("two", "reference_nan"));
    let as_device = qnnscope!("compare", run.path("reference/Result_0/two.raw"), path).json();
    assert_eq!(
        (&as_device["verdict"]["cause"], &as_device["tensors"][0]["non_finite"]),
        (&json!("device_nan"), &json!(2))
    );
}

#[test]
fn against_a_simulation_a_step_is_normal_and_more_is_the_backend() {
    let simulated = |shift| Chain { simulated: true, ..Chain::with(2, |layer| layer.shift = shift) }.run();
    assert_contains(&simulated(1.0).compare(&[]).stdout(), &["the drift is normal"]);
    assert_eq!(simulated(9.0).verdict(), blamed("two", "backend"));
}

#[test]
fn an_outlier_channel_is_blamed_and_not_its_victim() {
    let result = qnnscope!("report", data("executorch/dump_outlier_8a8w"), "--no-page").json();
    let verdict = &result["compare"]["verdict"];
    assert_eq!(
        (&verdict["culprit"], &verdict["cause"]),
        (&json!("aten_convolution_default_1@0"), &json!("coarse_step"))
    );
    assert_eq!((&verdict["channel"], &verdict["origin"]["module"]), (&json!(0), &json!("spike")));

    let pairs_alone = qnnscope!("compare", data("executorch/dump_outlier_8a8w/debugger")).json();
    assert_eq!(pairs_alone["verdict"]["culprit"], "aten_convolution_default_1_0");
}

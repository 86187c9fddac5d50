mod graph_json;

use std::fs::read_to_string;
use std::path::Path;

use graph_json::write_graph;

use crate::qnnscope;
use crate::support::assert_contains;

/// A stem, then residual blocks of three operators that all read one mask.
fn residual_model(blocks: usize) -> tempfile::TempDir {
    let mut ops = vec![("stem".to_owned(), "Conv2d", vec!["image".to_owned(), "stem.weight".into()])];
    for block in 0..blocks {
        let before = format!("{}.out", ops[ops.len() - 1].0);
        ops.push((format!("fc{block}"), "FullyConnected", vec![before.clone(), format!("fc{block}.weight")]));
        ops.push((format!("masked{block}"), "Multiply", vec![format!("fc{block}.out"), "mask".into()]));
        ops.push((format!("sum{block}"), "Add", vec![before, format!("masked{block}.out")]));
    }
    let folder = tempfile::tempdir().unwrap();
    write_graph(folder.path(), &ops);
    folder
}

fn draw(folder: impl AsRef<Path>, file: &str, flags: &[&str]) -> String {
    let mut run = qnnscope!("draw", "graph.json", "-o", file).within(&folder);
    run.0.args(flags);
    run.stdout();
    read_to_string(folder.as_ref().join(file)).unwrap()
}

#[test]
fn a_box_has_the_type_the_shape_and_the_encoding() {
    let model = residual_model(1);
    let facts =
        ["Conv2d", "input: image", "constant: stem.weight", "output: sum0.out", "ufixed8 · 1×8 · scale 0.5, offset -3"];
    assert_contains(&draw(&model, "graph.svg", &[]), &facts);
    let dot = draw(&model, "graph.dot", &[]);
    assert_contains(&dot, &facts);
    assert_eq!(dot.matches(" -> ").count(), 6);
    assert_contains(
        &draw(&model, "scales.csv", &[]),
        &["name,scale,offset", "stem.weight,[0.5],[-3]", "image,[0.5],[-3]"],
    );
}

#[test]
fn five_thousand_operators_fold_to_one_block() {
    let model = residual_model(1667);
    let svg = draw(&model, "graph.svg", &[]);
    assert_contains(&svg, &["× 1666 more blocks", "3 operators each", "from fc1<", "to sum1666<"]);
    assert_eq!(svg.matches(r#"class="card""#).count(), 2 + 1 + 3 + 1);
}

#[test]
fn without_folding_a_shared_input_is_named_on_far_readers() {
    let svg = draw(residual_model(60), "graph.svg", &["--no-fold"]);
    assert_eq!(svg.matches(r#"class="card""#).count(), 2 + 1 + 180);
    assert_eq!(svg.matches("reads input: mask").count(), 58);
}

#[test]
fn around_a_node_shows_its_neighbours_only() {
    let model = residual_model(60);
    let svg = draw(&model, "part.svg", &["--around", "masked30.out", "--radius", "1"]);
    assert_contains(&svg, &[">fc30<", ">masked30<", ">sum30<", "reads: sum29.out"]);
    assert!(!svg.contains(">sum29<") && !svg.contains(">fc31<"));
    let refusal = qnnscope!("draw", "graph.json", "--around", "Stem", "-o", "none.svg").within(&model).refusal();
    assert_contains(&refusal, &["Similar names: stem"]);
    assert!(!model.path().join("none.svg").exists());
}

#[test]
fn markup_in_a_name_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    write_graph(folder.path(), &[("</text><b c=\"&\x1b".into(), "Relu", vec!["x".into()])]);
    for file in ["graph.svg", "graph.dot"] {
        let picture = draw(&folder, file, &[]);
        assert_contains(&picture, &["&lt;/text&gt;&lt;b c=&quot;&amp;"]);
        assert!(!picture.contains("<b ") && !picture.contains('\x1b'));
    }
}

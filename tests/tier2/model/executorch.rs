use serde_json::{Value, json};

use super::{inspect, list, named};
use crate::qnnscope;
use crate::support::read_json;

fn assert_same_ports(ours: &Value, theirs: &Value) {
    let port = |port: &Value| match port["scalar_type"].as_str() {
        Some("FLOAT") => json!(["f32", port["sizes"], null]),
        _ => json!([null, [], port["Int"]["int_val"]]),
    };
    let ours: Vec<_> = list(ours).iter().map(|port| json!([port["dtype"], port["shape"], port["value"]])).collect();
    assert_eq!(ours, list(theirs).iter().map(port).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs the corpus"]
fn programs_are_as_executorch_decodes_them() {
    for program in named("executorch", "program.json") {
        let (pte, to) = (program.with_file_name("model.pte"), tempfile::tempdir().unwrap());
        let (found, expected) = (inspect(&pte), read_json(&program));
        assert_eq!(list(&found["methods"]).len(), list(&expected["methods"]).len());
        for (ours, theirs) in list(&found["methods"]).iter().zip(list(&expected["methods"])) {
            assert_eq!(ours["name"], theirs["name"]);
            ["inputs", "outputs"].into_iter().for_each(|side| assert_same_ports(&ours[side], &theirs[side]));
            assert_eq!(
                ours["planned_bytes"],
                list(&theirs["non_const_buffer_sizes"]).iter().filter_map(Value::as_u64).sum::<u64>()
            );
            assert_eq!(list(&ours["steps"]).len(), list(&theirs["instructions"]).len());
            for (step, instruction) in list(&ours["steps"]).iter().zip(list(&theirs["instructions"])) {
                assert_eq!(step["op_type"], instruction["kernel"]);
                let Some(index) = instruction["delegate"].as_u64() else { continue };
                let delegate = &theirs["delegates"][index as usize];
                if delegate["id"] != "QnnBackend" {
                    assert_eq!(step["backend"], delegate["id"]);
                    continue;
                }
                let key = format!("{}_{index}", ours["name"].as_str().unwrap());
                assert_eq!(step["compile_spec"], read_json(program.with_file_name("spec.json"))[key], "{pte:?}");
                qnnscope!("extract", pte, "--to", to.path()).stdout();
                let file = delegate["file"].as_str().unwrap();
                assert!(
                    std::fs::read(to.path().join(file)).unwrap()
                        == std::fs::read(program.with_file_name(file)).unwrap(),
                    "{pte:?}"
                );
                assert!(file.starts_with(&format!("context_{}.", step["payload"])));
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn origins_are_those_of_the_source() {
    for sources in named("executorch", "op_sources.json") {
        let found = inspect(sources.with_file_name("etrecord.bin"));
        for row in list(&read_json(&sources)) {
            let graph =
                list(&found["graphs"]).iter().find(|graph| graph["partition"] == row["instruction_id"]).unwrap();
            let name = row["op"].as_str().unwrap().split(":OpId_").next().unwrap();
            let op = list(&graph["ops"]).iter().find(|op| op["name"] == name).unwrap_or(&Value::Null);
            let ours = [&op["name"], &op["origin"]["module"], &op["origin"]["file"], &op["origin"]["line"]];
            assert_eq!(ours, ["node", "module", "file", "line"].map(|key| &row[key]), "{sources:?}");
        }
    }
}

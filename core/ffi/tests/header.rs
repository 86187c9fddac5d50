use std::path::Path;

#[test]
fn the_checked_in_header_is_the_one_that_the_sources_give() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs")).generate().unwrap();
    let path = root.join("include/qnnscope.h");
    if std::env::var_os("UPDATE_HEADER").is_some() {
        bindings.write_to_file(&path);
    }

    let mut generated = Vec::new();
    bindings.write(&mut generated);
    let (generated, checked_in) = (String::from_utf8(generated).unwrap(), std::fs::read_to_string(path).unwrap());
    assert!(generated.lines().eq(checked_in.lines()), "the header is stale: run this test with UPDATE_HEADER=1");
}

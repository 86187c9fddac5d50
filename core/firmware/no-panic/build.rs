fn main() {
    // x86-64 has vector registers only as a hosted target, where the C library gives `memcpy`.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg=-nostartfiles");
        println!("cargo::rustc-link-arg=-lc");
    }
}

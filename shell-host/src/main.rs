fn main() -> std::process::ExitCode {
    qnnscope::main()
}

fn main() -> std::process::ExitCode {
    atf_console::serve()
}

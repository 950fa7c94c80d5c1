fn main() -> std::process::ExitCode {
    atf_sweeper::serve()
}

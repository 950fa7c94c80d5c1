fn main() -> std::process::ExitCode {
    atf_workflows::sweeper::serve()
}

fn main() -> std::process::ExitCode {
    atf_drafts::serve()
}

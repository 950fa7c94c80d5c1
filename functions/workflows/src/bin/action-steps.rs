fn main() -> std::process::ExitCode {
    atf_workflows::serve("action-steps", atf_platform::workflow::Machine::Action)
}

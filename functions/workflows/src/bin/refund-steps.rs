fn main() -> std::process::ExitCode {
    atf_workflows::serve("refund-steps", atf_platform::workflow::Machine::Refund)
}

fn main() -> std::process::ExitCode {
    atf_workflows::serve("order-steps", atf_platform::workflow::Machine::Order)
}

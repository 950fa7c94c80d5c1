fn main() -> std::process::ExitCode {
    atf_workflows::serve("ticket-steps", atf_platform::workflow::Machine::Ticket)
}

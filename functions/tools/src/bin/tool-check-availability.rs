use atf_domain::order::{Address, Installation};
use atf_domain::{Failure, states};
use atf_registry::tools::check_availability::{Availability, CheckAvailability, Input, Output};
use atf_tools::Call;
use atf_tools::shape::Reply;
use atf_upstream::tmf::qualification::Question;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<CheckAvailability>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let Input {
        street,
        house_number,
        postal_code,
        city,
        service_type,
    } = input;
    let address = Address {
        street,
        house_number,
        postal_code,
        city,
    };
    let check = call.check(Question::Availability(Installation {
        address,
        service_type,
    }));
    Ok(Reply::new(check.await?.result(in_words)))
}

fn in_words(verdict: states::Qualification) -> (Availability, &'static str) {
    match verdict {
        states::Qualification::Qualified => (
            Availability::Available,
            "This line can be provided at this address. Nothing is reserved.",
        ),
        states::Qualification::Alternate => (
            Availability::AvailableWithConditions,
            "The line that was asked for is NOT on offer here. Only the alternatives are.",
        ),
        states::Qualification::Unqualified => (
            Availability::NotAvailable,
            "This line cannot be provided at this address.",
        ),
        states::Qualification::Unknown => (
            Availability::Unknown,
            "The check gave no answer. This is not a no: confirm the address, or try again later.",
        ),
    }
}

use atf_domain::{Failure, states};
use atf_registry::tools::check_eligibility::{CheckEligibility, Eligibility, Input, Output};
use atf_tools::Call;
use atf_tools::shape::Reply;
use atf_upstream::tmf::qualification::Question;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<CheckEligibility>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let check = call.check(Question::Eligibility(input.offer_id)).await?;
    Ok(Reply::new(check.result(in_words)))
}

fn in_words(verdict: states::Qualification) -> (Eligibility, &'static str) {
    match verdict {
        states::Qualification::Qualified => (
            Eligibility::Eligible,
            "This customer may buy this offer. Nothing is reserved.",
        ),
        states::Qualification::Alternate => (
            Eligibility::EligibleWithConditions,
            "The offer that was asked for is NOT open to this customer. Only the alternatives are.",
        ),
        states::Qualification::Unqualified => (
            Eligibility::NotEligible,
            "This customer may not buy this offer.",
        ),
        states::Qualification::Unknown => (
            Eligibility::Unknown,
            "The check gave no answer. This is not a no: try again later.",
        ),
    }
}

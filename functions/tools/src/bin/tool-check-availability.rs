use atf_domain::order::{Address, Installation};
use atf_domain::{Api, Failure, states};
use atf_registry::tools::check_availability::{
    self, Availability, CheckAvailability, Input, Output,
};
use atf_tools::Call;
use atf_tools::shape::Reply;
use atf_upstream::tmf::addresses::Validation;
use atf_upstream::tmf::qualification::Question;

const MAX_ADDRESSES: usize = 20;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<CheckAvailability>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let given = Address {
        street: input.street,
        house_number: input.house_number,
        postal_code: input.postal_code,
        city: input.city,
        unit: input.unit,
        id: None,
        unit_id: None,
    };
    let question = |address| {
        let service_type = input.service_type;
        Question::Availability(Installation {
            address,
            service_type,
        })
    };
    let validates = call.admitted.config().apis.has(Api::Addresses);
    let validation = match validates {
        true => call.validate(&given).await?,
        false => Validation::Valid(given.clone()),
    };
    Ok(Reply::new(match validation {
        Validation::Valid(address) => Output {
            address: validates.then(|| address.to_string().into()),
            check: call.check(question(address)).await?.result(in_words),
            addresses: Vec::new(),
        },
        Validation::Unclear(candidates) => {
            if candidates.len() > MAX_ADDRESSES {
                call.upstream.mark_incomplete();
            }
            let advice = match candidates.is_empty() {
                true => "This address is not recognized, which is not a no. Confirm its spelling.",
                false => {
                    "Nothing is checked yet. Ask the customer which of `addresses` is \
                    theirs, and repeat the call with it."
                }
            };
            Output {
                check: (call.unasked(question(given))?).result(|_| (Availability::Unknown, advice)),
                address: None,
                addresses: candidates
                    .into_iter()
                    .take(MAX_ADDRESSES)
                    .map(shown)
                    .collect(),
            }
        }
    }))
}

fn shown(address: Address) -> check_availability::Address {
    check_availability::Address {
        street: address.street.into(),
        house_number: address.house_number.into(),
        postal_code: address.postal_code.into(),
        city: address.city.into(),
        unit: address.unit.map(Into::into),
    }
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

use atf_domain::order::Window;
use atf_domain::{Api, Failure, Time, dates};
use atf_platform::clock;
use atf_registry::tools::find_appointments::{FindAppointments, Input, Output, Slot};
use atf_tools::Call;
use atf_tools::checks::{CHECK_ID, RETRY_SECONDS};
use atf_tools::shape::Reply;
use atf_tools::slots::Subject;
use atf_upstream::tmf::appointments::Work;
use chrono::{NaiveTime, TimeDelta};

const DAYS: i64 = 21;
const MAX_SLOTS: usize = 24;

fn main() -> std::process::ExitCode {
    atf_tools::serve_tool::<FindAppointments>(run)
}

async fn run(call: &Call<'_>, input: Input) -> Result<Reply<Output>, Failure> {
    let now = clock::now();
    let first = (input
        .from
        .map(|day| dates::within_a_year("from", day.0, now)))
    .transpose()?;
    let start: Time = first.map_or(now, |day| day.and_time(NaiveTime::MIN).and_utc().max(now));
    let within = Window {
        start: start.into(),
        end: (start + TimeDelta::days(DAYS)).into(),
    };
    let (found, subject) = match (&input.availability_check_id, &input.order_id) {
        (Some(_), None)
            if call
                .admitted
                .config()
                .apis
                .get(Api::Appointments)
                .visits
                .moves_only =>
        {
            return Err(Failure::conflict(
                "This operator arranges a new line's visit itself. Draft the order without a slot.",
            ));
        }
        (Some(id), None) => {
            let running =
                || Failure::unavailable("That check has no answer yet. Try again.", RETRY_SECONDS);
            let line = call.available_line(id).await?.ok_or_else(running)?;
            (
                call.upstream.slots(Work::At(&line.address), within).await?,
                Subject::Address(line.address),
            )
        }
        (None, Some(id)) => {
            let order = call.upstream.order(id).await?;
            let order = order.ok_or_else(|| Failure::not_found("order").about("orderId"))?;
            if order.state.is_final() {
                return Err(Failure::conflict(format!(
                    "{id} is {}, and needs no visit.",
                    order.state
                )));
            }
            (
                call.upstream.slots(Work::Of(&order), within).await?,
                Subject::Order(id.clone()),
            )
        }
        _ => {
            return Err(Failure::invalid(
                CHECK_ID,
                "or `orderId` is required, but not both.",
            ));
        }
    };

    if found.gap.is_some() {
        call.upstream.mark_incomplete();
    }
    let mut windows = found.records;
    windows.retain(|window| window.start > now);
    let last = windows
        .get(MAX_SLOTS)
        .map_or(within.end, |first_left_out| first_left_out.start);
    windows.truncate(MAX_SLOTS);
    let ids = call.keep_slots(subject, &windows).await?;
    let slot = |(slot_id, Window { start, end })| Slot {
        slot_id,
        start,
        end,
    };
    Ok(Reply::new(Output {
        slots: ids.into_iter().zip(windows).map(slot).collect(),
        notice: format!(
            "Nothing is reserved. For later slots, repeat with `from` {}.",
            last.date_naive()
        ),
    }))
}

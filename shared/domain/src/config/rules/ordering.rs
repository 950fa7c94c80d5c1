//! The settings that shape what is posted.

use super::fault::{Checked, ensure};
use crate::Api;
use crate::config::Config;
use crate::config::placeholders::{self, Placeholder};
use strum::IntoEnumIterator;

pub(super) fn check(config: &Config) -> Checked {
    Api::iter().try_for_each(|api| check_extra(config, api))?;
    let needs = |is_set: bool, api: Api, path: &[&str]| {
        let problem = format!("needs {api}; enable it under [apis.{api}]");
        ensure(!is_set || config.apis.has(api), path, problem)
    };
    let (slot, personal) = (config.orders.slot_required, config.catalog.personal_offers);
    needs(slot, Api::Appointments, &["orders", "slot_required"])?;
    needs(slot, Api::Availability, &["orders", "slot_required"])?;
    ensure(
        !(slot && config.apis.get(Api::Appointments).visits.moves_only),
        &["orders", "slot_required"],
        "needs a TMF646 that books visits, and this one has `visits.moves_only`",
    )?;
    needs(personal, Api::Eligibility, &["catalog", "personal_offers"])
}

fn check_extra(config: &Config, api: Api) -> Checked {
    let (name, settings) = (api.to_string(), config.apis.get(api));
    ensure(
        api == Api::Orders || settings.item_extra.is_empty(),
        &["apis", &name, "item_extra"],
        "is for TMF622 alone; use `extra`",
    )?;
    let known = Placeholder::of(api);
    for (key, extra) in [
        ("extra", &settings.extra),
        ("item_extra", &settings.item_extra),
    ] {
        let path = ["apis", &name, key];
        for written in placeholders::names(extra) {
            let listed: Vec<_> = known.iter().map(ToString::to_string).collect();
            let problem = format!(
                "has the unknown placeholder `${written}`; use {}, or `$$` for a dollar sign",
                listed.join(", ")
            );
            let is_known = written.parse().is_ok_and(|it| known.contains(&it));
            ensure(is_known, &path, problem)?;
        }
        let has_account = api == Api::Payments || config.apis.has(Api::Accounts);
        ensure(
            has_account || !Placeholder::Account.is_in(extra),
            &path,
            "has `$account`, which needs TMF666; enable it under [apis.TMF666]",
        )?;
    }
    Ok(())
}

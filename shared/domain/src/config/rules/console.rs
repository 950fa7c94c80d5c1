//! The console needs a sign-in that works, roles that mean one thing each, and a known time zone.

use super::fault::{Checked, ensure};
use crate::config::Config;

pub(super) fn check(config: &Config) -> Checked {
    let console = &config.console;
    let issuer = (config.issuers.iter()).find(|issuer| issuer.issuer == console.issuer);
    ensure(
        issuer.is_some_and(|issuer| issuer.approver.is_some()),
        &["console", "issuer"],
        "must be one of the issuers, with an [issuers.approver] table",
    )?;
    ensure(
        !console.client_id.trim().is_empty(),
        &["console", "client_id"],
        "is empty; give the console's OIDC client",
    )?;
    let auditor = &console.auditor_role;
    ensure(
        !auditor.is_empty() && !auditor.contains(char::is_whitespace),
        &["console", "auditor_role"],
        "must be one word, spelt as in the roles claim",
    )?;
    ensure(
        *auditor != console.operator_role && config.approver_roles().all(|it| it != auditor),
        &["console", "auditor_role"],
        "also decides or resolves requests; give auditors a role of their own",
    )?;
    ensure(
        (console.operator_name.iter()).all(|it| (1..=60).contains(&it.trim().chars().count())),
        &["console", "operator_name"],
        "must have 1 to 60 characters",
    )?;
    ensure(
        console.zone().is_some(),
        &["console", "time_zone"],
        "is no IANA time zone; write it as in Europe/Berlin or UTC",
    )
}

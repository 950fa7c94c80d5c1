use super::*;
use crate::Api;
use strum::IntoEnumIterator;

const EXAMPLE: &str = include_str!("../../../../infra/config/example.toml");

fn with(addition: &str) -> Result<Config, ConfigError> {
    parse(&format!("{EXAMPLE}\n{addition}"))
}

fn last_line(addition: &str) -> usize {
    format!("{EXAMPLE}\n{addition}").lines().count()
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{FEFF}{}", EXAMPLE.replace('\n', "\r\n"));
    let json = |text| serde_json::to_value(parse(text).unwrap()).unwrap();
    assert_eq!(json(&windows), json(EXAMPLE));
    let padded = EXAMPLE.replace("audience = \"", "audience = \" ");
    assert!(padded != EXAMPLE && json(&padded) == json(EXAMPLE));
}

#[test]
fn a_choice_reads_the_same_in_any_letter_case() {
    let json = |text| serde_json::to_value(with(text).unwrap()).unwrap();
    assert_eq!(
        json("[apis.TMF637]\nauth = 'Basic '\nprofile = 'V5'\n[agents.ide]\nmax_tier = 'DRAFT'"),
        json("[apis.TMF637]\nauth = 'basic'\nprofile = 'v5'\n[agents.ide]\nmax_tier = 'draft'")
    );
}

#[test]
fn an_api_takes_its_own_profile_and_then_its_own_settings() {
    let config = with("[apis.TMF637]\nprofile = 'v5'\npath = '/inventory'").unwrap();
    let products = config.apis.get(Api::Products);
    assert_eq!(
        (products.version, products.path.as_str()),
        (Version::V5, "/inventory")
    );
    assert_eq!(products.customer_filter, "relatedParty.partyOrPartyRole.id");
    assert_eq!(
        config.apis.get(Api::Orders).customer_filter,
        "relatedParty.id"
    );
}

#[test]
fn the_resolved_form_survives_storage() {
    let stored = serde_json::to_value(parse(EXAMPLE).unwrap()).unwrap();
    let loaded: Config = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(loaded).unwrap(), stored);
}

#[test]
fn an_error_gives_the_line_and_the_fix() {
    for (addition, fix) in [
        ("[apis.TMF637]\ntimeout = 5", "unknown field `timeout`"),
        ("[apis.TMF637]\ntimeout_ms = 90000", "between 100 and 15000"),
        ("[apis.TMF637.states]\nLive = 'alive'", "standard states"),
        (
            "[urls]\nagent = 'http://agents.example.com'",
            "must use https",
        ),
        ("[connector.routes.look_up]", "needs `capability`"),
        (
            "[apis.TMF679]\nenabled = false\nheaders.user_key = 'k'",
            "like a credential",
        ),
        (
            "[apis.TMF679]\nauth = 'Digest'",
            "expected one of `oauth`, `basic`, `none`",
        ),
        (
            "[gateway.headers]\nX-API-Key = 'k'",
            "atf secret set gateway_headers",
        ),
        (
            "[apis.TMF637.headers]\nauthorization = 'k'",
            "like a credential",
        ),
        (
            "[gateway.headers]\nX-Atf-User = 'alice'",
            "set by the facade",
        ),
        ("[gateway.headers]\n'X Tenant' = 'a'", "not a header's name"),
        ("[gateway.headers]\nX-Tenant = \"a\\nb\"", "one line"),
        ("[gateway.headers]\nX-Tenant = 'a'\nx-tenant = 'b'", "twice"),
        (
            "[apis.TMF637]\nurl = 'https://crm.example.com?key=k'",
            "must not have a query",
        ),
        (
            "[apis.TMF637]\nurl = 'https://u:p@crm.example.com'",
            "must not hold credentials",
        ),
    ] {
        let error = with(addition).unwrap_err();
        assert_eq!(error.line, last_line(addition), "{error}");
        assert!(error.message.contains(fix), "{error}");
    }
}

#[test]
fn an_api_that_orders_can_do_without_is_off_until_it_is_named() {
    let enabled = |config: &Config| Api::iter().filter(|api| config.apis.has(*api)).count();
    let plain = parse(EXAMPLE).unwrap();
    assert_eq!(enabled(&plain), 8);
    assert!(with("[apis.TMF666]").unwrap().apis.has(Api::Accounts));
    assert_eq!(enabled(&with("[apis.TMF666]\nenabled = false").unwrap()), 8);

    let mut stored = serde_json::json!(plain);
    let apis = stored["apis"].as_object_mut().unwrap();
    apis.retain(|name, _| !["TMF646", "TMF666", "TMF673"].contains(&name.as_str()));
    assert_eq!(enabled(&serde_json::from_value(stored).unwrap()), 8);
}

#[test]
fn a_placeholder_that_would_have_no_value_is_an_error() {
    for (addition, fix) in [
        (
            "[apis.TMF622]\nextra = { a = [{ b = 'x $custmer' }] }",
            "`$custmer`; use $currency",
        ),
        (
            "[apis.TMF622]\nitem_extra = { a = '$account' }",
            "needs TMF666",
        ),
        ("[apis.TMF679]\nextra = { a = '$request' }", "`$request`"),
        ("[apis.TMF676]\nitem_extra = { a = 1 }", "TMF622 alone"),
        ("[orders]\nslot_required = true", "needs TMF646"),
    ] {
        let error = with(addition).unwrap_err();
        assert_eq!(error.line, last_line(addition), "{error}");
        assert!(error.message.contains(fix), "{error}");
    }
    assert!(with("[apis.TMF622]\nextra = { a = '$User', b = '$$ref' }").is_ok());
}

#[test]
fn only_an_enabled_api_that_takes_oauth_needs_a_token_endpoint() {
    let text = EXAMPLE.replace("token_url", "# token_url");
    let others = |setting| {
        let others = Api::iter().filter(|api| *api != Api::Orders);
        others
            .map(|api| format!("{api}.{setting}\n"))
            .collect::<String>()
    };
    let text = format!("{text}\n[apis]\n{}", others("enabled = false"));
    assert!(
        parse(&text)
            .unwrap_err()
            .message
            .contains("TMF622 takes OAuth")
    );
    let basic = format!("{text}TMF622.auth = 'basic'");
    assert!(parse(&basic).is_ok());
    let urn = basic.replace("atf-ordering", "urn:ordering");
    assert!(parse(&urn).unwrap_err().message.contains("has a colon"));
    let signing = basic.replace("[gateway]", "[gateway]\nclient_auth = 'private_key_jwt'");
    assert!(
        parse(&signing)
            .unwrap_err()
            .message
            .contains("makes a private key")
    );
}

#[test]
fn token_kinds_that_could_pass_for_each_other_are_refused() {
    let issuer = "[[issuers]]\nissuer = 'https://other.example.com'\n";
    for same in [
        "user_context.audience = 'a'\napprover = { audience = 'a', clients = ['c'] }",
        "user.audience = 'a'\napprover = { audience = 'a', clients = ['c'] }",
        "user.audience = 'a'\nuser_context.audience = 'a'",
        "user.audience = 'a'\nagent.audience = 'a'",
    ] {
        let error = with(&format!("{issuer}{same}")).unwrap_err();
        assert!(error.message.contains("cannot be told"), "{error}");
    }
    let open = "user_context.no_audience = true";
    assert!(
        with(&format!("{issuer}{open}"))
            .unwrap_err()
            .message
            .contains("needs `clients`")
    );
}

#[test]
fn the_console_takes_a_zone_in_any_case_and_no_auditor_who_decides() {
    let console = |line| parse(&EXAMPLE.replace("[console]", &format!("[console]\n{line}")));
    let zone = console("time_zone = ' america/new york'")
        .unwrap()
        .console
        .zone();
    assert_eq!(zone.unwrap().name(), "America/New_York");
    for (line, fix) in [
        ("time_zone = 'Berlin'", "as in Europe/Berlin"),
        ("auditor_role = 'refund-supervisor'", "a role of their own"),
        ("auditor_role = 'atf-operator'", "a role of their own"),
        ("operator_name = ' '", "1 to 60"),
    ] {
        assert!(console(line).unwrap_err().message.contains(fix), "{line}");
    }
}

#[test]
fn a_preset_never_adds_trust() {
    let config = with(
        "[[issuers]]\nissuer = 'https://pool.example.com'\npreset = 'cognito'\n\
         user_context = { no_audience = true, clients = ['app'] }",
    )
    .unwrap();
    let issuer = config.issuers.last().unwrap();
    assert!(issuer.agent.is_none() && issuer.approver.is_none());
    assert_eq!(
        issuer.user_context.as_ref().unwrap().require["token_use"],
        "access"
    );
}

#[test]
fn the_care_settings_are_refused_with_their_fix() {
    let drafts = "[apis.TMF621]\n[agents.care]\nscopes = ['tickets:draft']";
    for (addition, problem) in [
        (
            "[tickets]\nautomatic = ['Fault']",
            "may hold only `handover` and `complaint`",
        ),
        ("[tickets]\nautomatic = ['praise']", "is not one of fault"),
        ("[tickets]\nper_customer = 0", "between 1 and 100"),
        (
            "[links]\nbank_details = 'https://example.com/{bill}'",
            "use `{account}`",
        ),
        ("[apis.TMF678.states]\nabo = 'weekly'", "standard states"),
        (drafts, "`gateway.clients.ticketing` is missing"),
    ] {
        let message = with(addition).unwrap_err().message;
        assert!(message.contains(problem), "{message}");
    }
    let client = |id: &str| {
        let named = EXAMPLE.replace(
            "# ticketing = \"atf-tickets\"",
            &format!("ticketing = '{id}'"),
        );
        parse(&format!("{named}\n{drafts}"))
            .map(drop)
            .map_err(|it| it.message)
    };
    assert_eq!(client("atf-tickets"), Ok(()));
    for shared in ["atf-exchange", "atf-ordering"] {
        assert!(client(shared).unwrap_err().contains("a client of its own"));
    }
}

#[test]
fn a_servicenow_configuration_from_before_suspensions_gets_that_vendors_actions() {
    for (profile, action) in [("servicenow", "suspend"), ("v5", "")] {
        let mut config = with(&format!("[apis.TMF622]\nprofile = '{profile}'")).unwrap();
        config.apis.orders_mut().body = OrderBody::default();
        config.add_status_actions();
        assert_eq!(config.apis.get(Api::Orders).body.suspend_action, action);
    }
}

use atf_tests::browser::{Browser, field};
use atf_tests::{Sandbox, each, http, list, shared, text};
use serde_json::{Value, json};

#[test]
fn a_person_signs_in_reads_the_page_approves_and_sees_the_order_number() {
    let agent = shared().customer();
    let check =
        agent.ask("check_availability", crate::qualification::address("10115"))["checkId"].clone();
    let draft = agent.ask("draft_order", json!({
        "items": [{"action": "add", "offerId": "offer-fibre-500"}], "availabilityCheckId": check,
    }));
    let (id, browser) = (
        text(&draft["requestId"]),
        Browser::sign_in(shared(), &agent.user),
    );
    let path = format!("/requests/{id}");
    assert!(browser.get("/").text.contains(&path));
    let page = browser.get(&path);
    let facts = [
        text(&agent.customer),
        &agent.user,
        "support-agent",
        "Fibre 500",
        "EUR 45.00",
        "EUR 60.00",
        "incl. 20% tax",
        "24 months",
        "50% off",
        "High Street 12a",
        "23 h",
    ];
    for fact in facts {
        assert!(page.text.contains(fact), "the page lacks {fact}");
    }
    let form = [
        ("csrf", field(&page, "csrf")),
        ("digest", field(&page, "digest")),
        ("decision", "approve"),
    ];
    assert_eq!(
        browser
            .post(&format!("{path}/decision"), &[], &form)
            .header("location"),
        path
    );
    let order = agent.reaches(id, "submitted")["orderId"].clone();
    assert!(
        browser.get(&path).text.contains(text(&order))
            && browser.get("/?view=decided").text.contains(&path)
    );
}

#[test]
fn nothing_changes_by_a_link_a_get_or_another_sites_form() {
    let agent = shared().customer();
    let (id, browser) = (agent.draft(), Browser::sign_in(shared(), &agent.user));
    let (page, target) = (
        browser.get(&format!("/requests/{id}")),
        format!("/requests/{id}/decision"),
    );
    let form = |csrf| {
        [
            ("csrf", csrf),
            ("digest", field(&page, "digest")),
            ("decision", "approve"),
        ]
    };
    let another_session = Browser::sign_in(shared(), &agent.user).get(&format!("/requests/{id}"));
    assert_eq!(
        http::send(
            "GET",
            &shared().console_url(&format!("/requests/{id}")),
            &[],
            ""
        )
        .status,
        303
    );
    assert_eq!(
        browser.get(&format!("{target}?decision=approve")).status,
        404
    );
    assert_eq!(browser.post(&target, &[], &form("")).status, 403);
    assert_eq!(
        browser
            .post(&target, &[], &form(field(&another_session, "csrf")))
            .status,
        403
    );
    assert_eq!(
        browser
            .post(
                &target,
                &[("origin", "https://page.example")],
                &form(field(&page, "csrf"))
            )
            .status,
        403
    );
    assert_eq!(browser.post(&format!("/api{target}"), &[], &[]).status, 401);
    assert_eq!(agent.status(&id)["status"], "awaiting_approval");

    let policy = page.header("content-security-policy");
    assert!(
        policy.contains("default-src 'none'")
            && policy.contains("frame-ancestors 'none'")
            && !policy.contains("unsafe")
    );
    assert_eq!(page.header("cache-control"), "no-store");
    assert!(browser.set_cookie.contains("HttpOnly") && browser.set_cookie.contains("SameSite=Lax"));
}

#[test]
fn a_sign_in_finishes_only_where_it_began_and_leads_nowhere_else() {
    let (cookie, callback) = Browser::begin_sign_in(shared(), "a", "//page.example");
    let (other, _) = Browser::begin_sign_in(shared(), "b", "/");
    assert_eq!(http::send("GET", &callback, &[], "").status, 401);
    assert_eq!(
        http::send("GET", &callback, &[("cookie", &other)], "").status,
        401
    );
    assert_eq!(
        http::send("GET", &callback, &[("cookie", &cookie)], "").header("location"),
        "/"
    );
}

#[test]
fn signing_out_ends_every_copy_of_the_cookie() {
    let browser = Browser::sign_in(shared(), "somebody");
    let from_afar = browser.post("/auth/sign-out", &[("origin", "https://page.example")], &[]);
    assert_eq!((from_afar.status, browser.get("/").status), (403, 200));
    assert_eq!(
        browser.post("/auth/sign-out", &[], &[]).header("location"),
        "/auth/signed-out"
    );
    assert!(
        browser
            .get("/")
            .header("location")
            .starts_with("/auth/sign-in")
    );
}

#[test]
fn text_from_an_agent_or_an_upstream_is_escaped_and_labelled() {
    let agent = shared().customer();
    let refund = agent.ask(
        "request_refund",
        json!({"orderId": agent.paid("EUR 90"), "reason": "<script>approve()</script>"}),
    );
    let page = Browser::sign_in(shared(), "supervisor")
        .get(&format!("/requests/{}", text(&refund["requestId"])))
        .text;
    assert!(
        !page.contains("<script") && page.contains("approve()") && page.contains("not verified")
    );
    for fact in [
        "Paid",
        "Already refunded",
        "Remaining",
        "EUR 90.00",
        "above the automatic limit",
    ] {
        assert!(page.contains(fact), "the page lacks {fact}");
    }

    let price = json!({"priceType": "oneTime", "price": {"unit": "EUR", "value": 1}});
    agent.expect("GET TMF620", json!({
        "body": {"id": "offer-mobile-m", "name": "<img src=x>", "productOfferingPrice": [price]},
    }));
    let (id, browser) = (agent.draft(), Browser::sign_in(shared(), &agent.user));
    for page in [
        browser.get("/").text,
        browser.get(&format!("/requests/{id}")).text,
    ] {
        assert!(!page.contains("<img src=x") && page.contains("img src=x"));
    }
}

#[test]
fn a_draft_is_not_found_for_anyone_but_its_own_user() {
    let agent = shared().customer();
    let id = agent.draft();
    let decision =
        json!({"decision": "approve", "digest": shared().review(&agent.user, &id).ok()["digest"]});
    for user in ["somebody", "supervisor", "operator"] {
        assert_eq!(
            shared().review(user, &id).refused("not_found")["message"],
            shared().review(user, "dr-0").refused("not_found")["message"]
        );
        shared()
            .console(user, "POST", &format!("/{id}/decision"), decision.clone())
            .refused("not_found");
        assert_eq!(
            Browser::sign_in(shared(), user)
                .get(&format!("/requests/{id}"))
                .status,
            404
        );
        assert!(
            !shared()
                .console(user, "GET", "", Value::Null)
                .text
                .contains(&id)
        );
    }
}

#[test]
fn a_second_person_decides_up_to_their_limit_over_the_whole_term() {
    let settings = r#"orders.approvers = [
        { role = "refund-supervisor", limit = { EUR = "303" } },
        { role = "director", limit = { EUR = "9000" } },
    ]"#;
    let sandbox = Sandbox::start("v4", settings);
    let agent = sandbox.agent(json!({"user": "supervisor-who-asks"}));
    // Twelve months at 24.00, and 15.00 once.
    let within = agent.draft();
    let beyond = json!({"items": [{"action": "add", "offerId": "offer-mobile-m", "quantity": 2}]});
    let beyond = agent.ask("draft_order", beyond);
    sandbox
        .decide(&agent.user, &within, "approve")
        .refused("not_found");
    sandbox
        .review("supervisor", text(&beyond["requestId"]))
        .refused("not_found");
    assert_eq!(
        each(
            &sandbox.console("supervisor", "GET", "", Value::Null).ok()["requests"],
            "requestId"
        ),
        [&within]
    );
    sandbox.decide("supervisor", &within, "approve").ok();
    agent.reaches(&within, "submitted");
}

#[test]
fn the_inbox_is_paged_and_a_rejection_keeps_its_reason() {
    let agent = shared().customer();
    let draft = |quantity: u32| {
        agent.ask(
            "draft_order",
            json!({"items": [{"action": "add", "offerId": "offer-tv", "quantity": quantity}]}),
        )
    };
    let mut ids: Vec<_> = (1..=23)
        .map(|quantity| text(&draft(quantity)["requestId"]).to_owned())
        .collect();
    let rejected = ids.remove(0);
    let decision = json!({
        "decision": " Reject", "digest": shared().review(&agent.user, &rejected).ok()["digest"],
        "reason": "Too dear",
    });
    shared()
        .console(
            &agent.user,
            "POST",
            &format!("/{rejected}/decision"),
            decision,
        )
        .ok();
    assert_eq!(agent.status(&rejected)["reason"], "Too dear");

    let inbox = |query: &str| {
        shared()
            .console(&agent.user, "GET", query, Value::Null)
            .ok()
    };
    for query in ["?before=%C3%A4", "?before=a&after=b", "?kind=parcel"] {
        let reply = shared().console(&agent.user, "GET", query, Value::Null);
        reply.refused("invalid_input");
    }
    let first = inbox("");
    let second = inbox(&format!(
        "?before={}",
        text(&first["next"]).replace('#', "%23")
    ));
    ids.reverse();
    assert_eq!(
        [
            each(&first["requests"], "requestId"),
            each(&second["requests"], "requestId")
        ]
        .concat(),
        ids
    );
    assert_eq!(
        (list(&first["requests"]).len(), &second["next"]),
        (20, &Value::Null)
    );
    assert_eq!(
        each(&inbox("?view=decided")["requests"], "requestId"),
        [rejected]
    );
}

//! One file for each tool, and the parts that several results share.

pub mod check_availability;
pub mod check_eligibility;
pub mod draft_order;
pub mod draft_order_change;
pub mod draft_ticket;
pub mod find_appointments;
pub mod find_offers;
pub mod get_bills;
pub mod get_customer_products;
pub mod get_order_status;
pub mod get_request_status;
pub mod get_service_status;
pub mod get_usage;
pub mod list_orders;
pub mod parts;
pub mod request_refund;
pub mod withdraw_request;

use crate::{Spec, Tool};
use atf_domain::{Api, config::REFUND_APIS};

pub const TOOLS: [&Spec; 16] = [
    &find_offers::FindOffers::SPEC,
    &get_customer_products::GetCustomerProducts::SPEC,
    &get_service_status::GetServiceStatus::SPEC,
    &get_usage::GetUsage::SPEC,
    &get_bills::GetBills::SPEC,
    &list_orders::ListOrders::SPEC,
    &get_order_status::GetOrderStatus::SPEC,
    &check_availability::CheckAvailability::SPEC,
    &check_eligibility::CheckEligibility::SPEC,
    &find_appointments::FindAppointments::SPEC,
    &draft_order::DraftOrder::SPEC,
    &draft_order_change::DraftOrderChange::SPEC,
    &draft_ticket::DraftTicket::SPEC,
    &request_refund::RequestRefund::SPEC,
    &get_request_status::GetRequestStatus::SPEC,
    &withdraw_request::WithdrawRequest::SPEC,
];

/// The APIs without which a tool leaves the catalogue. It may draw on others. This holds
/// names and not specs, so that a tool's binary does not link every other tool's schemas.
pub(crate) const NEEDS: [(&str, &[Api]); 14] = [
    (find_offers::FindOffers::SPEC.name, &[Api::Catalog]),
    (
        get_customer_products::GetCustomerProducts::SPEC.name,
        &[Api::Products],
    ),
    (
        get_service_status::GetServiceStatus::SPEC.name,
        &[Api::Products],
    ),
    (list_orders::ListOrders::SPEC.name, &[Api::Orders]),
    (get_order_status::GetOrderStatus::SPEC.name, &[Api::Orders]),
    (
        check_availability::CheckAvailability::SPEC.name,
        &[Api::Availability],
    ),
    (
        check_eligibility::CheckEligibility::SPEC.name,
        &[Api::Eligibility],
    ),
    (
        find_appointments::FindAppointments::SPEC.name,
        &[Api::Appointments],
    ),
    (
        draft_order::DraftOrder::SPEC.name,
        &[Api::Catalog, Api::Orders],
    ),
    (request_refund::RequestRefund::SPEC.name, REFUND_APIS),
    (get_usage::GetUsage::SPEC.name, &[Api::Products, Api::Usage]),
    (get_bills::GetBills::SPEC.name, &[Api::Accounts, Api::Bills]),
    (
        draft_order_change::DraftOrderChange::SPEC.name,
        &[Api::Orders],
    ),
    (draft_ticket::DraftTicket::SPEC.name, &[Api::Tickets]),
];

pub fn find(name: &str) -> Option<&'static Spec> {
    TOOLS.into_iter().find(|spec| spec.name == name)
}

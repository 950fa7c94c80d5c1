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

/// The APIs without which a tool leaves the catalogue. It may draw on others.
pub(crate) const NEEDS: [(&Spec, &[Api]); 14] = [
    (&find_offers::FindOffers::SPEC, &[Api::Catalog]),
    (
        &get_customer_products::GetCustomerProducts::SPEC,
        &[Api::Products],
    ),
    (
        &get_service_status::GetServiceStatus::SPEC,
        &[Api::Products],
    ),
    (&list_orders::ListOrders::SPEC, &[Api::Orders]),
    (&get_order_status::GetOrderStatus::SPEC, &[Api::Orders]),
    (
        &check_availability::CheckAvailability::SPEC,
        &[Api::Availability],
    ),
    (
        &check_eligibility::CheckEligibility::SPEC,
        &[Api::Eligibility],
    ),
    (
        &find_appointments::FindAppointments::SPEC,
        &[Api::Appointments],
    ),
    (&draft_order::DraftOrder::SPEC, &[Api::Catalog, Api::Orders]),
    (&request_refund::RequestRefund::SPEC, REFUND_APIS),
    (&get_usage::GetUsage::SPEC, &[Api::Products, Api::Usage]),
    (&get_bills::GetBills::SPEC, &[Api::Accounts, Api::Bills]),
    (&draft_order_change::DraftOrderChange::SPEC, &[Api::Orders]),
    (&draft_ticket::DraftTicket::SPEC, &[Api::Tickets]),
];

pub fn find(name: &str) -> Option<&'static Spec> {
    TOOLS.into_iter().find(|spec| spec.name == name)
}

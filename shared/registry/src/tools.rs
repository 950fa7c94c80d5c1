//! One file for each tool, and the parts that several results share.

pub mod check_availability;
pub mod check_eligibility;
pub mod draft_order;
pub mod find_offers;
pub mod get_customer_products;
pub mod get_order_status;
pub mod get_request_status;
pub mod get_service_status;
pub mod list_orders;
pub mod parts;
pub mod request_refund;

use crate::{Spec, Tool};

pub const TOOLS: [&Spec; 10] = [
    &find_offers::FindOffers::SPEC,
    &get_customer_products::GetCustomerProducts::SPEC,
    &get_service_status::GetServiceStatus::SPEC,
    &list_orders::ListOrders::SPEC,
    &get_order_status::GetOrderStatus::SPEC,
    &check_availability::CheckAvailability::SPEC,
    &check_eligibility::CheckEligibility::SPEC,
    &draft_order::DraftOrder::SPEC,
    &request_refund::RequestRefund::SPEC,
    &get_request_status::GetRequestStatus::SPEC,
];

pub fn find(name: &str) -> Option<&'static Spec> {
    TOOLS.into_iter().find(|spec| spec.name == name)
}

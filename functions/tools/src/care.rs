//! A product's services, and the customer's tickets and visits, as several tools show them.

use crate::Call;
use crate::findings::{Seen, View};
use atf_domain::{Api, Failure, Id};
use atf_registry::tools::parts;
use atf_upstream::tmf::appointments::Appointment;
use atf_upstream::tmf::entities::Sort;
use atf_upstream::tmf::inventory::{Product, ServiceLinks};
use atf_upstream::tmf::tickets::Ticket;
use atf_upstream::{Listing, Owned};
use std::cmp::Reverse;

impl Call<'_> {
    /// The product that a `productId` argument names.
    pub async fn own_product(&self, id: &Id) -> Result<Owned<Product>, Failure> {
        let mut found = self
            .upstream
            .requested_products(&[id.clone()].into())
            .await?;
        found.pop().ok_or_else(|| Failure::not_found("product"))
    }

    /// What the inventories say of one product, for its findings.
    pub async fn view_of(&self, product: &Owned<Product>) -> View {
        let (upstream, mut links) = (&self.upstream, ServiceLinks::default());
        links.of_product(product);
        let services = upstream.tolerate(Api::Services, upstream.services(&links).await);
        let products = Listing {
            records: vec![product.clone()],
            gap: None,
        };
        View {
            order: None,
            visits_ahead: Vec::new(),
            service_orders: Seen::new(None, |found| &found.id),
            services: Seen::new(services, |service| &service.id),
            products: Seen::new(Some(products), |product| &product.priced.id),
        }
    }

    /// Those of the customer's that are not closed, newest first. `None` if that is not known.
    pub async fn live_tickets(&self, keep: impl Fn(&Ticket) -> bool) -> Option<Vec<Owned<Ticket>>> {
        let listing = self
            .upstream
            .if_connected(Api::Tickets, self.upstream.tickets());
        let mut tickets = listing
            .await?
            .those(|it| !it.status.is_final() && keep(it))?;
        tickets.sort_by_key(|it| Reverse(it.opened));
        Some(tickets)
    }
}

pub fn ticket(ticket: &Owned<Ticket>) -> parts::Ticket {
    parts::Ticket {
        id: ticket.id.clone(),
        name: ticket.name.clone(),
        kind: ticket.kind,
        status: ticket.status,
        product_id: ticket.product.clone(),
        opened: ticket.opened.map(|it| it.date_naive()),
        expected_resolution: ticket.expected.map(|it| it.date_naive()),
    }
}

pub fn visit(visit: &Owned<Appointment>) -> parts::Visit {
    parts::Visit {
        start: visit.window.map(|it| it.start),
        end: visit.window.map(|it| it.end),
        state: visit.status,
        order_id: visit.subject(Sort::Order).cloned(),
        ticket_id: visit.subject(Sort::Ticket).cloned(),
    }
}

//! Slots that were shown to a caller. TMF646 gives a slot neither an owner nor an id to book by, so
//! the facade keeps both.

use crate::Call;
use atf_domain::order::{Address, Window};
use atf_domain::{Failure, Id};
use atf_platform::clock::{self, seconds};
use atf_platform::store::{self, ABSENT, Key, Store, Write};
use atf_platform::{Table, crypto::random_id};
use serde::{Deserialize, Serialize};

const KEPT_SECONDS: u32 = 86_400;

/// Whose visit a slot is for.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    Address(Address),
    Order(Id),
}

/// One search. A slot's id is the search's, and then its position.
#[derive(Serialize, Deserialize)]
struct Shown {
    owner: String,
    subject: Subject,
    windows: Vec<Window>,
}

impl Call<'_> {
    /// Gives each its id.
    pub async fn keep_slots(
        &self,
        subject: Subject,
        windows: &[Window],
    ) -> Result<Vec<Id>, Failure> {
        let search = format!("slot-{}", random_id());
        let shown = Shown {
            owner: self.check_owner(),
            subject,
            windows: windows.into(),
        };
        let write = Write::put(Key::single(&search), ABSENT, &shown)?;
        let write = write.forgotten_at(clock::now() + seconds(KEPT_SECONDS));
        self.platform
            .table(Table::Admission)?
            .commit(vec![write])
            .await?;
        let id = |at| format!("{search}-{at}").parse().map_err(Failure::bug);
        (0..windows.len()).map(id).collect()
    }

    /// A slot that this caller was shown.
    pub async fn own_slot(&self, id: &Id) -> Result<Option<(Subject, Window)>, Failure> {
        let named = id.as_str().rsplit_once('-');
        let Some((search, at)) = named.filter(|(search, _)| search.starts_with("slot-")) else {
            return Ok(None);
        };
        let table = self.platform.table(Table::Admission)?;
        let (shown, _) = store::load::<Shown>(&table, &Key::single(search)).await?;
        let own = shown.filter(|it| it.owner == self.check_owner());
        Ok(own.and_then(|it| Some((it.subject, *it.windows.get(at.parse::<usize>().ok()?)?))))
    }
}

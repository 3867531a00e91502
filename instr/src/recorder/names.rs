//! Gives each name of a user event a number, which holds across `fork`.

use host_process::fork::{Inherited, PerProcess};
use host_process::lock;
use std::collections::HashMap;
use std::sync::Mutex;

/// A longer name is cut.
const MAX_NAME_BYTES: usize = 4096;

pub struct Name {
    pub id: u32,
    pub text: Box<[u8]>,
    previous: Option<&'static Name>,
}

/// The head of an immutable list, which is therefore whole at any fork. Set under `INDEX`'s lock.
static NEWEST: Inherited<Name> = Inherited::new();
/// A child rebuilds it from the list.
static INDEX: PerProcess<Mutex<HashMap<&'static [u8], u32>>> = PerProcess::new();

/// The id of a user event's name: never 0, and the same for the same first 4,096 bytes.
pub fn name_id(text: &[u8]) -> u32 {
    let text = &text[..text.len().min(MAX_NAME_BYTES)];
    let mut index = lock(INDEX.get());
    if index.is_empty() {
        index.extend(newest_first().map(|name| (&*name.text, name.id)));
    }
    if let Some(&id) = index.get(text) {
        return id;
    }
    let previous = NEWEST.get();
    let id = previous.map_or(1, |name| name.id.saturating_add(1));
    let name: &Name = Box::leak(Box::new(Name {
        id,
        text: text.into(),
        previous,
    }));
    NEWEST.set(name);
    index.insert(&name.text, id);
    super::journal::want_flush();
    id
}

pub fn newest_first() -> impl Iterator<Item = &'static Name> {
    std::iter::successors(NEWEST.get(), |name| name.previous)
}

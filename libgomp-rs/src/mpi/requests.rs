//! Remembers what the program's requests stand for, since a wait names no communicator.

use super::library::Word;
use super::members::Members;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, MutexGuard};

/// A message, with the other end's rank in `MPI_COMM_WORLD`.
#[derive(Clone, Copy)]
pub struct Message {
    pub peer: u32,
    pub tag: u32,
    pub bytes: u64,
}

#[derive(Clone)]
pub enum Purpose {
    Receive(Members),
    /// MPICH leaves the status of `MPI_Isendrecv` unset, so this is what its arguments say.
    KnownReceive(Message),
    PersistentReceive(Members),
    PersistentSend(Message),
}

#[derive(Clone)]
pub struct Request {
    pub purpose: Purpose,
    handle: Word,
    /// Once MPI has freed a request, another thread may get its handle before we forget it.
    serial: u64,
}

#[derive(Default)]
pub struct Table(Mutex<Entries>);

#[derive(Default)]
pub struct Entries {
    by_handle: FxHashMap<Word, Request>,
    added: u64,
}

impl Table {
    /// Never hold this during a call that may wait.
    pub fn lock(&self) -> MutexGuard<'_, Entries> {
        host_process::lock(&self.0)
    }
}

impl Entries {
    pub fn add(&mut self, handle: Word, purpose: Purpose) {
        self.added += 1;
        let request = Request {
            purpose,
            handle,
            serial: self.added,
        };
        self.by_handle.insert(handle, request);
    }

    pub fn get(&self, handle: Word) -> Option<&Request> {
        self.by_handle.get(&handle)
    }

    pub fn forget(&mut self, request: &Request) {
        if self.get(request.handle).map(|it| it.serial) == Some(request.serial) {
            self.by_handle.remove(&request.handle);
        }
    }
}

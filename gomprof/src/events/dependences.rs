//! Rebuilds the order between sibling tasks from their `depend` items.

use instr::event::DependenceKind;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Past this many addresses, a table forgets those whose tasks have all finished.
const ADDRESS_LIMIT: usize = 1 << 18;

/// The dependences among one task's children.
///
/// The accesses to an address form a chain of sets: one writer, or a run of readers, or a run of
/// `inoutset`s. Each set follows the one before it. `S` is what the caller keeps about a set.
#[derive(Default)]
pub struct Siblings<S> {
    addresses: FxHashMap<u64, Chain<S>>,
    /// The latest `omp_all_memory` task, which every new chain follows.
    all_memory: Option<Rc<S>>,
    prune_at: usize,
}

struct Chain<S> {
    kind: DependenceKind,
    latest: Rc<S>,
    previous: Option<Rc<S>>,
}

/// One task's place among its siblings.
#[derive(Default)]
pub struct Links<S> {
    /// The sets that finish before it starts.
    pub follows: Vec<Rc<S>>,
    pub member_of: Vec<Rc<S>>,
}

impl<S: Default> Siblings<S> {
    /// Adds one `depend` item of the newest child, whose links so far are `links`.
    pub fn add(&mut self, address: u64, kind: DependenceKind, links: &mut Links<S>) {
        let own = |set: &Rc<S>| links.member_of.iter().any(|other| Rc::ptr_eq(set, other));
        if kind == DependenceKind::AllMemory {
            let set = Rc::<S>::default();
            let chains = std::mem::take(&mut self.addresses).into_values();
            let earlier = chains.map(|chain| chain.latest);
            let earlier = earlier.chain(self.all_memory.replace(set.clone()));
            links.follows.extend(earlier.filter(|set| !own(set)));
            links.member_of.push(set);
            return;
        }
        self.prune();
        let chain = match self.addresses.remove(&address) {
            Some(chain) if chain.kind == kind && kind != DependenceKind::Out => chain,
            earlier => Chain {
                kind,
                latest: Rc::default(),
                previous: earlier.map_or(self.all_memory.clone(), |chain| Some(chain.latest)),
            },
        };
        // A task may name an address twice, and must not follow itself.
        let previous = chain.previous.clone().filter(|set| !own(set));
        links.follows.extend(previous);
        links.member_of.push(chain.latest.clone());
        self.addresses.insert(address, chain);
    }

    fn prune(&mut self) {
        if self.addresses.len() >= self.prune_at.max(ADDRESS_LIMIT) {
            self.addresses
                .retain(|_, chain| Rc::strong_count(&chain.latest) > 1);
            self.prune_at = 2 * self.addresses.len();
        }
    }
}

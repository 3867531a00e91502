//! Turns addresses in the recorded process into places in its source.

use crate::report::{Location, SiteKind};
use instr::Module;

pub struct Symbols {
    modules: Vec<Module>,
}

impl Symbols {
    pub fn new(modules: &[Module]) -> Self {
        Self {
            modules: modules.into(),
        }
    }

    pub fn outlined(&mut self, address: u64) -> Location {
        let mut modules = self.modules.iter();
        let module = modules.rfind(|module| (module.start..module.end).contains(&address));
        Location {
            module: module.map(|module| module.path.to_string_lossy().into()),
            offset: Some(address.wrapping_sub(module.map_or(0, |module| module.bias))),
            ..Location::default()
        }
    }

    pub fn call(&mut self, _: SiteKind, caller: u64, _: u64) -> Location {
        self.outlined(caller)
    }

    pub fn notices(&self) -> Vec<String> {
        Vec::new()
    }

    pub fn is_unusable(&self, _: &str) -> bool {
        false
    }
}

//! A program or library on disk, with its debug information wherever that is kept.

use super::calls::Callee;
use super::dwarf::Debug;
use super::files::ElfFile;
use instr::Module;
use object::{Object, ObjectSymbol, SymbolKind};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

pub struct Symbol {
    pub name: &'static str,
    pub range: Range<u64>,
}

pub struct Binary {
    /// Its functions, by address.
    symbols: Vec<Symbol>,
    addresses: HashMap<&'static str, u64>,
    pub debug: Debug,
    /// By the unwind tables, once an address has no symbol.
    pub function_starts: OnceCell<Vec<u64>>,
}

impl Binary {
    /// Each file is mapped once and for good, however many traces name it.
    pub fn of(module: &Module) -> Result<&'static Self, String> {
        type Loaded = HashMap<(PathBuf, Vec<u8>), Result<&'static Binary, String>>;
        thread_local!(static LOADED: RefCell<Loaded> = RefCell::default());
        LOADED.with_borrow_mut(|loaded| {
            let entry = loaded.entry((module.path.clone(), module.build_id.clone()));
            let load = || Self::load(module).map(|binary| &*Box::leak(Box::new(binary)));
            entry.or_insert_with(load).clone()
        })
    }

    fn load(module: &Module) -> Result<Self, String> {
        let file =
            ElfFile::open(&module.path).map_err(|error| format!("cannot be read ({error})"))?;
        if file.build_id() != module.build_id {
            return Err("has been rebuilt since it was recorded (its build id differs)".into());
        }
        let separate = match file.elf.has_debug_symbols() {
            true => None,
            false => file.separate_debug_file(),
        };
        let with_debug = separate.as_ref().unwrap_or(&file);
        let all = with_debug.elf.symbols().chain(file.elf.dynamic_symbols());
        let functions = all.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        let mut symbols: Vec<_> = functions
            .map(|symbol| Symbol {
                name: symbol.name().unwrap_or_default(),
                range: symbol.address()..symbol.address().saturating_add(symbol.size()),
            })
            .collect();
        // The last of a function's aliases names it, and the shortest is the best known.
        symbols.sort_by_key(|symbol| (symbol.range.start, std::cmp::Reverse(symbol.name.len())));
        // Of functions with the same name, the first counts.
        let addresses = symbols.iter().rev().map(|it| (it.name, it.range.start));
        Ok(Self {
            addresses: addresses.collect(),
            symbols,
            debug: Debug::load(file, separate),
            function_starts: OnceCell::new(),
        })
    }

    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let after = self.symbols.partition_point(|it| it.range.start <= address);
        let symbol = self.symbols[..after].last()?;
        symbol.range.contains(&address).then_some(symbol)
    }

    /// The functions that start before `address`, the nearest first.
    pub fn symbols_before(&self, address: u64) -> impl Iterator<Item = &Symbol> {
        let end = self.symbols.partition_point(|it| it.range.start < address);
        self.symbols[..end].iter().rev()
    }

    /// `None` for a function of another module.
    pub fn address_of(&self, callee: &Callee) -> Option<u64> {
        match callee {
            Callee::At(address) => Some(*address),
            Callee::Named(name) => self.addresses.get(name.as_str()).copied(),
        }
    }
}

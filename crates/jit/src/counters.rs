//! What the JIT has done, for `scoria.jit.stats()`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use scoria_object::Global;

use crate::ir::Reason;

pub struct Counters {
    pub compilations: Cell<u64>,
    pub invalidations: Cell<u64>,
    pub code_bytes: Cell<u64>,
    pub exits: [Cell<u64>; Reason::ALL.len()],
    /// How many instructions have been compiled to a call of the generic operation, by operation.
    pub fallbacks: RefCell<BTreeMap<&'static str, u64>>,
}

pub static COUNTERS: Global<Counters> = Global::new(Counters {
    compilations: Cell::new(0),
    invalidations: Cell::new(0),
    code_bytes: Cell::new(0),
    exits: [const { Cell::new(0) }; _],
    fallbacks: RefCell::new(BTreeMap::new()),
});

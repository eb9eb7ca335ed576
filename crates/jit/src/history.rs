//! What the JIT remembers about a code object from one compilation to the next.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use scoria_interp::code::{Record, seen};

use crate::unit::Unit;

/// After this many recompilations, unforeseen cases get generic code and not an exit.
const CAUTIOUS_AFTER: u32 = 8;
/// After this many, the code stays as it is, however often it exits.
const FINAL_AFTER: u32 = 24;
/// After this many invalidations by changes to dicts, globals are looked up each time.
const VOLATILE_AFTER: u32 = 12;

/// A wrong guess at one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Mistake {
    Guard,
    /// A release freed its object.
    Borrow,
    /// A release ran a finalizer.
    Finalizer,
    LoopEntry,
    Hoisting,
}

#[derive(Default)]
pub struct History {
    /// How often each mistake has been made, and the id of the newest unit at the time of the last.
    mistakes: RefCell<foldhash::HashMap<(usize, Mistake), (u8, u64)>>,
    pub recompilations: Cell<u32>,
    pub invalidations: Cell<u32>,
    pub changed_globals: Cell<u32>,
    pub has_wide_floats: Cell<bool>,
    /// Its frame is often asked for, which would deoptimize any caller that it was inlined into.
    pub is_inspected: Cell<bool>,
    pub units: RefCell<Vec<Rc<Unit>>>,
}

impl History {
    pub fn of(record: &Record) -> &Self {
        record.compiled.get_or_init(|| Box::new(Self::default())).downcast_ref().expect("only the JIT uses the field")
    }

    pub fn mistakes(&self, instruction: usize, mistake: Mistake) -> u8 {
        self.mistakes.borrow().get(&(instruction, mistake)).map_or(0, |&(count, _)| count)
    }

    /// Counts a mistake of `unit`'s, unless it was compiled before the last such one was known.
    pub fn note(&self, instruction: usize, mistake: Mistake, unit: &Unit) {
        let mut mistakes = self.mistakes.borrow_mut();
        let (count, newest_unit) = mistakes.entry((instruction, mistake)).or_default();
        if unit.id > *newest_unit {
            (*count, *newest_unit) = (count.saturating_add(1), crate::unit::newest_id());
        }
    }

    /// Takes in the feedback of code that is being compiled as part of this code.
    pub fn learn_from(&self, record: &Record) {
        if record
            .instructions
            .iter()
            .any(|instruction| instruction.op.get().is_binary() && instruction.has_seen(seen::WIDE))
        {
            self.has_wide_floats.set(true);
        }
    }

    pub fn has_wide_floats(&self) -> bool {
        self.has_wide_floats.get()
    }

    pub fn is_inspected(&self) -> bool {
        self.is_inspected.get()
    }

    pub fn is_cautious(&self) -> bool {
        self.recompilations.get() >= CAUTIOUS_AFTER
    }

    pub fn is_final(&self) -> bool {
        self.recompilations.get() >= FINAL_AFTER
    }

    pub fn is_volatile(&self) -> bool {
        self.changed_globals.get() >= VOLATILE_AFTER
    }

    pub fn has_installed_code(&self) -> bool {
        self.units.borrow().iter().any(|unit| unit.is_installed())
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.units.get_mut().iter().for_each(|unit| unit.forget());
    }
}

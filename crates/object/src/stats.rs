//! Counters of rare events, which `scoria.stats()` reports.

use std::cell::Cell;

use crate::Global;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        pub struct Stats {
            $($(#[$doc])* pub $name: Cell<u64>,)*
        }

        pub static STATS: Global<Stats> = Global::new(Stats { $($name: Cell::new(0),)* });

        /// Every counter with its name.
        pub fn all() -> Vec<(&'static str, u64)> {
            vec![$((stringify!($name), STATS.$name.get()),)*]
        }
    };
}

counters! {
    /// Frame objects built for activations.
    frames_materialized,
    /// Deallocations that the trashcan put off.
    trashcan_deferred,
    /// Code objects translated to register code.
    code_translated,
    /// Instances whose attributes moved from their slots to a dict.
    instance_dicts_made,
    /// Times that a thread was made to hand over the GIL.
    gil_handovers,
}

#[inline]
pub fn count(counter: &Cell<u64>) {
    counter.set(counter.get() + 1);
}

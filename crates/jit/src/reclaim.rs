//! Freeing what invalid units leave behind.
//!
//! A deoptimized frame is off the thread's list, but its machine code still has to take the result of the call that it
//! was in. Code is therefore freed only once no native stack holds an address inside it.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use scoria_object::thread::poll::{self, Request};
use scoria_object::thread::stacks;
use scoria_object::{Global, Value, Vm};

use crate::counters::COUNTERS;
use crate::lower::unpublish;

/// Stacks are searched once for this many pieces of code.
const BATCH: usize = 32;

static DEAD_CODE: Global<RefCell<Vec<Range<usize>>>> = Global::new(RefCell::new(Vec::new()));
/// How much of the dead code was still in use at the last search.
static STILL_IN_USE: Global<Cell<usize>> = Global::new(Cell::new(0));
/// Invalidation must not release anything, so the next poll does.
static REFERENCES: Global<RefCell<Vec<Value>>> = Global::new(RefCell::new(Vec::new()));

pub fn free_later(code: Option<Range<usize>>, references: Vec<Value>) {
    DEAD_CODE.borrow_mut().extend(code);
    REFERENCES.borrow_mut().extend(references);
    if is_batch_full() || !REFERENCES.borrow().is_empty() {
        poll::request(Request::InstallCode);
    }
}

fn is_batch_full() -> bool {
    DEAD_CODE.borrow().len() >= STILL_IN_USE.get() + BATCH
}

/// Called at a poll.
pub fn free_unused() {
    drop(REFERENCES.take());
    if !is_batch_full() {
        return;
    }
    let mut dead = DEAD_CODE.take();
    dead.sort_unstable_by_key(|code| code.start);
    let mut is_in_use = vec![false; dead.len()];
    for word in stacks().flat_map(Vm::native_stack) {
        let position = dead.partition_point(|code| code.end < word);
        if dead.get(position).is_some_and(|code| code.start < word) {
            is_in_use[position] = true;
        }
    }
    for (code, is_in_use) in dead.into_iter().zip(is_in_use) {
        if is_in_use {
            DEAD_CODE.borrow_mut().push(code);
        } else {
            COUNTERS.code_bytes.set(COUNTERS.code_bytes.get() - code.len() as u64);
            // SAFETY: nothing enters the code any more, and no stack has an address to return to in it.
            unsafe { unpublish(code) };
        }
    }
    STILL_IN_USE.set(DEAD_CODE.borrow().len());
}

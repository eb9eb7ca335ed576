//! What compiled code assumes about types, globals and functions, and who to tell when it stops holding.
//!
//! Invariant: dependents are told *before* the change takes effect, so that code may use the old value as
//! an uncounted constant until then.

use std::cell::{LazyCell, RefCell};
use std::rc::Weak;

use foldhash::HashMap;

use crate::Global;

pub trait Dependent {
    /// Must not run Python code or release references.
    fn invalidate(&self, cause: Aspect);
}

/// The part of an object that an assumption is about.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Aspect {
    /// A type's attributes and bases, a function's code and defaults, or anything at all about a dict.
    Whole,
    /// The presence and the value of the dict key with this hash.
    Key(i64),
    /// The addresses of a dict's entries.
    Layout,
    /// That a type has no subclasses.
    Subclasses,
}

type Dependents = Vec<(Aspect, Weak<dyn Dependent>)>;

static WATCHERS: Global<LazyCell<RefCell<HashMap<usize, Dependents>>>> = Global::new(LazyCell::new(RefCell::default));

pub(crate) fn add(object: usize, aspect: Aspect, dependent: Weak<dyn Dependent>) {
    let mut watchers = WATCHERS.borrow_mut();
    let dependents = watchers.entry(object).or_default();
    if dependents.last().is_some_and(|last| last.0 == aspect && last.1.ptr_eq(&dependent)) {
        return;
    }
    if dependents.len() == dependents.capacity() {
        dependents.retain(|(_, dependent)| dependent.strong_count() > 0);
    }
    dependents.push((aspect, dependent));
}

#[cold]
pub(crate) fn notify(object: usize, changed: Aspect) {
    let affected: Dependents = {
        let mut watchers = WATCHERS.borrow_mut();
        match changed {
            Aspect::Whole => watchers.remove(&object).unwrap_or_default(),
            _ => (watchers.get_mut(&object).into_iter())
                .flat_map(|dependents| dependents.extract_if(.., |(aspect, _)| *aspect == changed))
                .collect(),
        }
    };
    affected.iter().filter_map(|(_, dependent)| dependent.upgrade()).for_each(|code| code.invalidate(changed));
}

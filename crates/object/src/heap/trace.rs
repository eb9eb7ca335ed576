//! How the cycle collector finds the references that an object owns.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;

use crate::{Class, Object, Ref, Value};

/// Receives each heap object that is referred to.
pub struct Visitor<'a>(pub &'a mut dyn FnMut(&Object), pub(crate) Option<&'a mut dyn FnMut(&Value)>);

impl<'a> Visitor<'a> {
    pub fn new(visit: &'a mut dyn FnMut(&Object)) -> Self {
        Self(visit, None)
    }

    #[inline]
    pub fn visit(&mut self, value: &Value) {
        match (value.as_object(), &mut self.1) {
            (Some(object), _) => (self.0)(object),
            (None, Some(visit_immediate)) => visit_immediate(value),
            (None, None) => {}
        }
    }
}

impl Visitor<'_> {
    /// Visits the items of a list or a tuple, which C may have left null.
    #[inline]
    pub(crate) fn visit_items(&mut self, items: *const Value, length: usize) {
        // SAFETY: the container passes its own items, and an optional value is the same word.
        let items = unsafe { std::slice::from_raw_parts(items.cast::<Option<Value>>(), length) };
        items.iter().flatten().for_each(|item| self.visit(item));
    }
}

/// Releases the items of a list or a tuple, last first. C may have left some null.
///
/// # Safety
/// The items are not used again.
#[inline(always)]
pub(crate) unsafe fn release_items(container: &Object, items: *const Value, length: usize) {
    if container.is_exposed() {
        (0..length).rev().for_each(|index| drop(items.cast::<Option<Value>>().add(index).read()));
    } else {
        (0..length).rev().for_each(|index| drop(items.add(index).read()));
    }
}

/// Something that may own references. Each owned reference is visited exactly once.
pub trait Trace {
    const HOLDS_REFERENCES: bool = true;

    fn trace(&self, visitor: &mut Visitor<'_>);

    /// Drops the references that can be replaced. Immutable ones alone cannot form a cycle.
    fn break_cycles(&self) {}
}

impl Trace for Value {
    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit(self);
    }
}

impl<T: Class> Trace for Ref<T> {
    #[inline]
    fn trace(&self, visitor: &mut Visitor<'_>) {
        visitor.visit(self.value());
    }
}

macro_rules! leaves {
    ($($ty:ty),*) => {$(
        impl Trace for $ty {
            const HOLDS_REFERENCES: bool = false;
            fn trace(&self, _: &mut Visitor<'_>) {}
        }
    )*};
}

leaves!((), bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, i128, isize, f64, char, String, &'static str);

impl<T: Copy> Trace for Cell<T> {
    const HOLDS_REFERENCES: bool = false;
    fn trace(&self, _: &mut Visitor<'_>) {}
}

macro_rules! sequences {
    ($($ty:ty => $items:ident),*) => {$(
        impl<T: Trace> Trace for $ty {
            const HOLDS_REFERENCES: bool = T::HOLDS_REFERENCES;

            fn trace(&self, visitor: &mut Visitor<'_>) {
                if T::HOLDS_REFERENCES {
                    self.$items().into_iter().for_each(|item| item.trace(visitor));
                }
            }

            fn break_cycles(&self) {
                if T::HOLDS_REFERENCES {
                    self.$items().into_iter().for_each(Trace::break_cycles);
                }
            }
        }
    )*};
}

sequences!(Option<T> => iter, Vec<T> => iter, VecDeque<T> => iter, Box<[T]> => iter, OnceCell<T> => get);

impl<A: Trace, B: Trace> Trace for (A, B) {
    const HOLDS_REFERENCES: bool = A::HOLDS_REFERENCES || B::HOLDS_REFERENCES;

    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.0.trace(visitor);
        self.1.trace(visitor);
    }

    fn break_cycles(&self) {
        self.0.break_cycles();
        self.1.break_cycles();
    }
}

/// Contents that are being changed are not visited, which only keeps them alive.
impl<T: Trace + Default> Trace for RefCell<T> {
    const HOLDS_REFERENCES: bool = T::HOLDS_REFERENCES;

    fn trace(&self, visitor: &mut Visitor<'_>) {
        if let Ok(contents) = self.try_borrow() {
            contents.trace(visitor);
        }
    }

    fn break_cycles(&self) {
        if T::HOLDS_REFERENCES {
            let contents = self.try_borrow_mut().map(|mut contents| std::mem::take(&mut *contents));
            drop(contents);
        }
    }
}

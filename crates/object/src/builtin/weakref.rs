//! Weak references. Those to one object form a doubly linked list, with the shareable ones first.

use std::cell::Cell;
use std::ptr::null;

use crate::{Class, Object, OptField, PyResult, Ref, Type, Value, Vm, assert_offsets, class, raise};

/// A reference that does not keep its object alive.
#[class(name = "weakref.ReferenceType", subclassable)]
pub struct WeakRef {
    head: Object,
    /// Null once the object has died.
    referent: Cell<*const Object>,
    #[member(readonly, name = "__callback__")]
    callback: OptField,
    /// -1 until it has been computed.
    pub hash: Cell<i64>,
    previous: Cell<*const WeakRef>,
    next: Cell<*const WeakRef>,
    /// Cython refuses to subclass a type that is smaller than CPython's.
    c_reserved: usize,
}

assert_offsets!(WeakRef: referent @ 16);

impl Object {
    /// The first weak reference to the object, if its type allows any.
    #[inline]
    pub fn weak_list(&self) -> Option<&Cell<*const WeakRef>> {
        let offset = self.class().weak_list_offset.get();
        // SAFETY: the type says that its instances have the field there.
        (offset != 0).then(|| unsafe { self.at(offset) })
    }

    pub fn weak_references(&self) -> Vec<Ref<WeakRef>> {
        self.linked_references().filter(|reference| reference.head.count() > 0).map(Class::to_ref).collect()
    }

    fn linked_references(&self) -> impl Iterator<Item = &WeakRef> {
        // SAFETY: a reference unlinks itself before it is freed.
        unsafe {
            let first = self.weak_list().and_then(|list| list.get().as_ref());
            std::iter::successors(first, |reference| reference.next.get().as_ref())
        }
    }
}

impl WeakRef {
    /// A reference of `class`, which has this layout. Without a callback, one of a native class is shared.
    pub fn new(vm: &Vm, class: &Type, referent: &Value, callback: Option<Value>) -> PyResult<Ref<Self>> {
        let Some((object, list)) = referent.as_object().and_then(|object| Some((object, object.weak_list()?))) else {
            return raise!(vm, TypeError, "cannot create weak reference to '{}' object", referent.type_name());
        };
        let shared = || object.linked_references().take_while(|other| other.is_shareable());
        let usable = |other: &&Self| other.head.class().is(class) && other.head.count() > 0;
        if let Some(existing) = shared().find(usable).filter(|_| callback.is_none()) {
            return Ok(existing.to_ref());
        }
        let reference = Self {
            c_reserved: 0,
            head: Object::NEW,
            referent: Cell::new(object),
            callback: OptField::new(callback),
            hash: Cell::new(-1),
            previous: Cell::new(null()),
            next: Cell::new(null()),
        }
        .create_as(class);
        let previous = shared().last().filter(|_| !(reference.is_shareable() && reference.is_exact()));
        reference.previous.set(previous.map_or(null(), std::ptr::from_ref));
        reference.next.set(previous.map_or(list, |previous| &previous.next).replace(&raw const *reference));
        // SAFETY: the neighbour is linked, so it has not been freed.
        if let Some(next) = unsafe { reference.next.get().as_ref() } {
            next.previous.set(&raw const *reference);
        }
        Ok(reference)
    }

    /// The reference or the proxy that `value` is.
    pub fn of(value: &Value) -> Option<&Self> {
        // SAFETY: the class has this layout.
        value.as_object().filter(|object| object.class().has_layout_of::<Self>()).map(|object| unsafe { object.cast() })
    }

    fn is_shareable(&self) -> bool {
        !self.callback.is_set() && !self.head.class().is_heap_type()
    }

    /// The object, if it is alive. One that waits in the trashcan is not.
    #[inline]
    pub fn get(&self) -> Option<Value> {
        // SAFETY: an object clears its references before it is freed.
        unsafe { self.referent.get().as_ref() }.filter(|object| object.count() > 0).map(Class::to_value)
    }

    fn unlink(&self) {
        // SAFETY: the referent and the neighbours unlink this reference before they are freed.
        unsafe {
            let Some(list) = self.referent.replace(null()).as_ref().and_then(Object::weak_list) else { return };
            let (previous, next) = (self.previous.replace(null()), self.next.replace(null()));
            previous.as_ref().map_or(list, |previous| &previous.next).set(next);
            next.as_ref().inspect(|next| next.previous.set(previous));
        }
    }
}

impl Drop for WeakRef {
    fn drop(&mut self) {
        self.unlink();
    }
}

/// Clears the references to `object`, and adds the live ones that have callbacks to `pending`.
fn clear(object: &Object, pending: &mut Vec<Ref<WeakRef>>) {
    while let Some(reference) = object.linked_references().next() {
        reference.unlink();
        if reference.callback.is_set() && reference.head.count() > 0 {
            pending.push(reference.to_ref());
        }
    }
}

fn run_callbacks(vm: &Vm, pending: &[Ref<WeakRef>]) {
    for reference in pending {
        let Some(callback) = reference.callback.take() else { continue };
        vm.run_aside(|| {
            if vm.call(&callback, std::slice::from_ref(reference.value())).is_err() {
                vm.report_unraisable("Exception ignored while calling weakref callback", Some(&callback));
            }
        });
    }
}

/// For an object that is being deallocated.
#[cold]
pub fn clear_and_notify(object: &Object) {
    let mut pending = Vec::new();
    clear(object, &mut pending);
    run_callbacks(Vm::current(), &pending);
}

/// Clears the references to and among `garbage`, so that no code can reach it through them, and runs the
/// callbacks of those that are not garbage themselves. Says whether there were any.
pub(crate) fn clear_for_garbage(vm: &Vm, garbage: &[Ref<Object>]) -> bool {
    let references = garbage.iter().filter_map(|object| WeakRef::of(object.value()));
    references.for_each(WeakRef::unlink);
    let mut pending = Vec::new();
    garbage.iter().for_each(|object| clear(object, &mut pending));
    run_callbacks(vm, &pending);
    !pending.is_empty()
}

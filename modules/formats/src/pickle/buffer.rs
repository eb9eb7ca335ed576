//! `PickleBuffer`.

use scoria_object::buffer::{Order, View, request};
use scoria_object::prelude::*;

/// Wraps a buffer so that protocol 5 can pass it out of band.
#[class(name = "pickle.PickleBuffer", weakref, methods(buffer_methods))]
pub struct PickleBuffer {
    head: Object,
    view: RefCell<Option<View>>,
}

impl PickleBuffer {
    pub fn view(&self, vm: &Vm) -> PyResult<View> {
        self.view
            .borrow()
            .clone()
            .ok_or_else(|| vm.error(&exc::ValueError, "operation forbidden on released PickleBuffer object"))
    }
}

pub fn memory_order(view: &View) -> Option<Order> {
    [Order::C, Order::Fortran].into_iter().find(|&order| view.is_contiguous(order))
}

#[methods]
mod buffer_methods {
    #[new("(buffer, /)")]
    fn new(vm: &Vm, _: &Type, source: &Value) -> PyResult<Ref<PickleBuffer>> {
        Ok(PickleBuffer {
            head: Object::NEW,
            view: RefCell::new(Some(View::acquire(vm, source, request::FULL_READONLY)?)),
        }
        .create())
    }

    #[slot]
    fn buffer(vm: &Vm, this: &PickleBuffer, _flags: i32) -> PyResult<View> {
        this.view(vm)
    }

    /// Return a flat memoryview of the bytes, which must be contiguous.
    #[method]
    fn raw(vm: &Vm, this: &PickleBuffer) -> PyResult {
        let view = this.view(vm)?;
        let size = view.size_in_bytes();
        let Some(flat) = view.cast("B", 1, &[size]) else {
            return raise!(vm, BufferError, "cannot extract raw buffer from non-contiguous buffer");
        };
        let flat = PickleBuffer { head: Object::NEW, view: RefCell::new(Some(flat)) }.create();
        vm.call_one(&scoria_object::MemoryView::class().as_value(), flat.value())
    }

    /// Let go of the buffer.
    #[method]
    fn release(this: &PickleBuffer) {
        this.view.take();
    }
}

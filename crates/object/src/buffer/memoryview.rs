//! `memoryview`'s layout, and the buffer protocol as Python classes see and implement it.

use super::{Exports, Order, View, request};
use crate::MethodDescriptor;
use crate::prelude::*;

/// A window on the memory of another object.
#[class(name = "memoryview", weakref, flags = flags::SEQUENCE | flags::SHOWS_FIELDS, methods(memoryview_buffer, exporter_methods))]
pub struct MemoryView {
    head: Object,
    exports: Exports,
    /// -1 until it has been computed.
    pub hash: Cell<i64>,
    /// What `c_view` points to.
    #[untraced]
    pub c_storage: std::cell::OnceCell<Box<dyn std::any::Any>>,
    c_reserved: usize,
    /// A `Py_buffer` that owns nothing, filled in when C first sees the object.
    pub c_view: Cell<[usize; 10]>,
    /// Empty once it is released.
    view: RefCell<Option<View>>,
}

crate::assert_offsets!(MemoryView: c_view @ 56);

impl MemoryView {
    pub fn new(view: View) -> Ref<Self> {
        let (exports, c_storage, c_reserved, c_view) = Default::default();
        let (view, hash) = (RefCell::new(Some(view)), Cell::new(-1));
        Self { head: Object::NEW, exports, hash, c_storage, c_reserved, c_view, view }.create()
    }

    /// `memoryview(value)`.
    pub fn of(vm: &Vm, value: &Value) -> PyResult<Ref<Self>> {
        Self::with_flags(vm, value, request::FULL_READONLY)
    }

    pub fn with_flags(vm: &Vm, value: &Value, flags: i32) -> PyResult<Ref<Self>> {
        match value.downcast::<Self>() {
            Some(other) => other.view(vm),
            None if value.is_buffer() => View::acquire(vm, value, flags),
            None => raise!(vm, TypeError, "memoryview: a bytes-like object is required, not '{}'", value.type_name()),
        }
        .map(Self::new)
    }

    pub fn is_released(&self) -> bool {
        self.view.borrow().is_none()
    }

    /// Reads the view in place. It cannot be released meanwhile.
    #[inline]
    pub fn with_view<R>(&self, vm: &Vm, read: impl FnOnce(&View) -> R) -> PyResult<R> {
        match &*self.view.borrow() {
            Some(view) => Ok(self.exports.pin(|| read(view))),
            None => raise!(vm, ValueError, "operation forbidden on released memoryview object"),
        }
    }

    /// An export of the underlying object, which outlasts this one's release.
    pub fn view(&self, vm: &Vm) -> PyResult<View> {
        self.with_view(vm, View::clone)
    }

    pub fn release(&self, vm: &Vm) -> PyResult<()> {
        match self.exports.count() {
            0 => drop(self.view.take()),
            1 => return raise!(vm, BufferError, "memoryview has 1 exported buffer"),
            count => return raise!(vm, BufferError, "memoryview has {count} exported buffers"),
        }
        Ok(())
    }
}

#[methods]
mod memoryview_buffer {
    #[slot]
    fn buffer(vm: &Vm, memory: &MemoryView, flags: i32) -> PyResult<View> {
        let view = memory.view(vm)?;
        let asks = |wanted| flags & wanted == wanted;
        let (c, fortran) = (view.is_contiguous(Order::C), view.is_contiguous(Order::Fortran));
        let lacking = match () {
            _ if asks(request::WRITABLE) && view.is_readonly() => "writable",
            _ if !c && asks(request::C_CONTIGUOUS) => "C-contiguous",
            _ if !fortran && asks(request::F_CONTIGUOUS) => "Fortran contiguous",
            _ if !c && !fortran && asks(request::ANY_CONTIGUOUS) => "contiguous",
            _ if view.has_suboffsets() && !asks(request::INDIRECT) => {
                return raise!(vm, BufferError, "memoryview: underlying buffer requires suboffsets");
            }
            _ if !c && !asks(request::STRIDES) => "C-contiguous",
            _ if asks(request::FORMAT) && !asks(request::SHAPE) => {
                return raise!(
                    vm,
                    BufferError,
                    "memoryview: cannot cast to unsigned bytes if the format flag is present"
                );
            }
            // SAFETY: a memoryview keeps its view while it has exports. The collector may drop it sooner, but only
            // when the holders of those exports are garbage too.
            _ => return Ok(unsafe { view.held_by(memory, Some(&memory.exports)) }),
        };
        raise!(vm, BufferError, "memoryview: underlying buffer is not {lacking}")
    }
}

/// The methods that every native class with a `buffer` slot lists among its own.
#[methods]
pub mod exporter_methods {
    /// Return a memoryview of this object's memory.
    #[method("(flags, /)")]
    fn __buffer__(vm: &Vm, exporter: &Value, flags: i32) -> PyResult<Ref<MemoryView>> {
        View::acquire_native(vm, exporter, flags).map(MemoryView::new)
    }

    /// Release a memoryview that `__buffer__` returned.
    #[method("(buffer, /)")]
    fn __release_buffer__(vm: &Vm, exporter: &Value, buffer: &MemoryView) -> PyResult<()> {
        if buffer.is_released() {
            return raise!(vm, ValueError, "memoryview's buffer has already been released");
        }
        if !buffer.with_view(vm, |view| view.owner().is(exporter))? {
            return raise!(vm, ValueError, "memoryview's buffer does not point to this object");
        }
        buffer.release(vm)
    }
}

/// An export by a Python class, which is told when the last view of it has gone.
#[class(name = "_buffer_wrapper", methods(python_export))]
struct PythonExport {
    head: Object,
    exporter: Value,
    memory: Ref<MemoryView>,
    /// Keeps the memory in place even if the exporter releases `memory`.
    view: RefCell<Option<View>>,
}

#[methods]
mod python_export {
    #[slot]
    fn __del__(vm: &Vm, export: &PythonExport) -> PyResult<()> {
        // In a cycle, other finalizers may still read the memory.
        if export.head.is_unique() {
            drop(export.view.take());
        }
        match python_method(&export.exporter, intern!("__release_buffer__")) {
            Some(release) => {
                let memory = std::slice::from_ref(export.memory.value());
                vm.call_unbound(&release, &export.exporter, Args::new(memory))?;
                let is_own = export.memory.view.borrow().as_ref().is_some_and(|view| view.owner().is(&export.exporter));
                if is_own { export.memory.release(vm) } else { Ok(()) }
            }
            None => Ok(()),
        }
    }
}

fn python_method(exporter: &Value, name: &Str) -> Option<Value> {
    exporter.class().lookup(name).filter(|method| !method.is_a::<MethodDescriptor>())
}

/// `None` if no part of the protocol is written in Python.
pub(super) fn acquire_from_python(vm: &Vm, exporter: &Value, flags: i32) -> PyResult<Option<View>> {
    let memory = match python_method(exporter, intern!("__buffer__")) {
        Some(method) => vm.call_unbound(&method, exporter, Args::new(&[flags.into_value()]))?,
        None if python_method(exporter, intern!("__release_buffer__")).is_none() => return Ok(None),
        None => MemoryView::new(View::acquire_native(vm, exporter, flags)?).into(),
    };
    let Ok(memory) = memory.into_ref::<MemoryView>() else {
        return raise!(vm, TypeError, "__buffer__ returned non-memoryview object");
    };
    drop(View::acquire_native(vm, memory.value(), flags)?);
    let view = memory.view(vm)?;
    // A class learns that it has a finalizer only when it is first used.
    PythonExport::class().data();
    let kept = RefCell::new(Some(view.clone()));
    let export = PythonExport { head: Object::NEW, exporter: exporter.clone(), memory, view: kept }.create();
    // SAFETY: the wrapper keeps a copy of the view until nothing else refers to the wrapper.
    Ok(Some(unsafe { view.held_by(&*export, None) }))
}

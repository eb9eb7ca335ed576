//! The buffer protocol, in both directions, and memoryviews.

use scoria_object::MemoryView;
use scoria_object::buffer::{ForeignExport, Order, RawBuffer, View, request};

use crate::calling::{call_c, show, status};
use crate::prelude::*;
use crate::slots::table::{self, Place};

/// What the `Py_buffer` for a view points to.
struct Description {
    format: CString,
    shape: Vec<isize>,
    strides: Vec<isize>,
    /// Empty if the view has none.
    suboffsets: Vec<isize>,
}

impl Description {
    fn of(view: &View) -> Self {
        let (shape, strides) =
            view.dimensions().iter().map(|dimension| (dimension.length as isize, dimension.stride)).unzip();
        let indirect = if view.has_suboffsets() { view.dimensions() } else { &[] };
        let suboffsets = indirect.iter().map(|dimension| dimension.suboffset).collect();
        Self { format: CString::new(view.format()).unwrap_or_default(), shape, strides, suboffsets }
    }

    /// A struct with the parts that `wanted` asks for, and no exporter.
    fn to_raw(&self, view: &View, wanted: c_int) -> RawBuffer {
        let part =
            |flags, part: &[isize]| if wanted & flags == flags && !part.is_empty() { part.as_ptr() } else { null() };
        RawBuffer {
            data: view.data(),
            length: view.size_in_bytes() as isize,
            item_size: view.item_size() as isize,
            readonly: view.is_readonly().into(),
            rank: if wanted & request::SHAPE != 0 { self.shape.len() as c_int } else { 1 },
            format: if wanted & request::FORMAT != 0 { self.format.as_ptr() } else { null() },
            shape: part(request::SHAPE, &self.shape),
            strides: part(request::STRIDES, &self.strides),
            suboffsets: part(request::INDIRECT, &self.suboffsets),
            ..RawBuffer::default()
        }
    }
}

pub fn prepare_memoryview(memory: &MemoryView) {
    let vm = Vm::current();
    let fill = |view: &View| {
        let description = Box::new(Description::of(view));
        // SAFETY: the struct is ten words, and owns nothing while it has no exporter.
        let mut words: [usize; 10] = unsafe { std::mem::transmute(description.to_raw(view, request::FULL_READONLY)) };
        words[1] = if view.owner().is_exactly::<ForeignExport>() { 0 } else { view.owner().word() as usize };
        memory.c_view.set(words);
        drop(memory.c_storage.set(description));
    };
    if memory.c_storage.get().is_none() && !memory.is_released() {
        _ = memory.with_view(vm, fill);
    }
}

/// The runtime's `buffer` slot of a type from C.
pub fn acquire_from_c(vm: &Vm, exporter: &Value, wanted: c_int) -> PyResult<View> {
    let export = ForeignExport::new();
    // SAFETY: the slot is set only while the type has `bf_getbuffer`, which fills the struct if it succeeds.
    unsafe {
        let outcome = status(
            vm,
            call_c!(Place(table::BUFFER).get(exporter.class()); show(exporter).0, export.raw.get(), wanted => c_int),
        );
        outcome.inspect_err(|_| export.raw.get().write(RawBuffer::default()))?;
        let raw = &*export.raw.get();
        // Most consumers want plain bytes, whatever else the exporter has filled in.
        let is_flat = raw.rank == 1
            && raw.suboffsets.is_null()
            && raw.strides.as_ref().is_none_or(|&stride| stride == raw.item_size);
        if is_flat && wanted & !request::WRITABLE == request::SIMPLE {
            let bytes = View::new(&*export, None, raw.data, raw.length as usize);
            return Ok(if raw.readonly != 0 { bytes.into_readonly() } else { bytes });
        }
        Ok(export.view())
    }
}

/// The `bf_releasebuffer` of native classes.
pub unsafe extern "C" fn release_native(_: Ptr, buffer: &mut RawBuffer) {
    let held = std::mem::take(&mut buffer.internal).cast::<(Description, View)>();
    drop((!held.is_null()).then(|| Box::from_raw(held)));
}

/// A view of a struct that the caller keeps, with its memory, for as long as the view is used.
unsafe fn borrowed_view(buffer: &RawBuffer) -> View {
    let export = ForeignExport::new();
    export.raw.get().write(RawBuffer { exporter: None, ..*buffer });
    export.view()
}

fn order_of(view: &View, letter: u8) -> Order {
    if letter == b'F' || letter == b'A' && !view.is_contiguous(Order::C) && view.is_contiguous(Order::Fortran) {
        Order::Fortran
    } else {
        Order::C
    }
}

#[exports]
pub mod exported {
    /// The `bf_getbuffer` of native classes.
    pub fn export_native(vm: &Vm, exporter: Obj, buffer: *mut RawBuffer, wanted: c_int) -> PyResult<()> {
        if let Some(bytes) = exporter.downcast::<Bytes>() {
            return PyBuffer_FillInfo(
                vm,
                buffer,
                Some(exporter),
                bytes.as_ptr().cast_mut(),
                bytes.len() as isize,
                true,
                wanted,
            );
        }
        let view = exporter
            .class()
            .builtin_base()
            .slot(slots::BUFFER)
            .map_or_else(|| bad_call(vm), |export| export(vm, &exporter, wanted))?;
        if wanted & request::WRITABLE != 0 && view.is_readonly() {
            return raise!(vm, BufferError, "Object is not writable.");
        }
        let held = Box::leak(Box::new((Description::of(&view), view)));
        let raw = held.0.to_raw(&held.1, wanted);
        buffer.write(RawBuffer {
            exporter: Some(exporter.to_value()),
            internal: std::ptr::from_mut(held).cast(),
            ..raw
        });
        Ok(())
    }

    pub fn PyObject_CheckBuffer(object: Obj) -> bool {
        object.is_buffer()
    }

    pub fn PyObject_GetBuffer(vm: &Vm, exporter: Obj, buffer: *mut RawBuffer, wanted: c_int) -> PyResult<()> {
        crate::activate();
        let is_in_python = |name| {
            exporter.class().lookup(name).is_some_and(|method| !method.is_a::<scoria_object::MethodDescriptor>())
        };
        if exporter.class().is_python_class() && is_in_python(intern!("__buffer__")) {
            let memory = expose(MemoryView::with_flags(vm, &exporter, wanted)?.into());
            return export_native(vm, Obj::from_word(memory.word()), buffer, wanted);
        }
        match Place(table::BUFFER).get(exporter.class()) {
            0 => raise!(vm, TypeError, "a bytes-like object is required, not '{}'", exporter.type_name()),
            export => status(vm, call_c!(export; exporter, buffer, wanted => c_int)).map(drop),
        }
    }

    pub fn PyBuffer_Release(buffer: &mut RawBuffer) {
        buffer.release();
    }

    pub fn PyBuffer_FillInfo(
        vm: &Vm,
        buffer: *mut RawBuffer,
        exporter: Option<Obj>,
        data: *mut u8,
        length: isize,
        readonly: bool,
        wanted: c_int,
    ) -> PyResult<()> {
        if readonly && wanted & request::WRITABLE != 0 {
            return raise!(vm, BufferError, "Object is not writable.");
        }
        let asks = |flags| wanted & flags == flags;
        buffer.write(RawBuffer {
            data,
            exporter: exporter.map(Obj::to_value),
            length,
            item_size: 1,
            readonly: readonly.into(),
            rank: 1,
            format: if asks(request::FORMAT) { c"B".as_ptr() } else { null() },
            shape: if asks(request::SHAPE) { &raw const (*buffer).length } else { null() },
            strides: if asks(request::STRIDES) { &raw const (*buffer).item_size } else { null() },
            ..RawBuffer::default()
        });
        Ok(())
    }

    /// C may ask without the GIL, so no view is made.
    pub fn PyBuffer_IsContiguous(buffer: *const RawBuffer, letter: u8) -> bool {
        let (buffer, dimensions) = (&*buffer, (*buffer).dimensions());
        let is_packed = |mut dimensions: &mut dyn Iterator<Item = &scoria_object::buffer::Dimension>| {
            (&mut dimensions)
                .try_fold(buffer.item_size, |span, next| {
                    (next.length <= 1 || next.stride == span).then(|| span * next.length as isize)
                })
                .is_some()
        };
        buffer.suboffsets.is_null()
            && (buffer.length == 0
                || letter != b'F' && is_packed(&mut dimensions.iter().rev())
                || letter != b'C' && is_packed(&mut dimensions.iter()))
    }

    pub fn PyBuffer_GetPointer(buffer: *const RawBuffer, indices: *const isize) -> *mut u8 {
        let dimensions = (*buffer).dimensions();
        let steps = dimensions.iter().zip(items(indices, dimensions.len()));
        steps.fold((*buffer).data, |address, (dimension, &index)| dimension.step(address, index))
    }

    pub fn PyBuffer_FillContiguousStrides(
        rank: c_int,
        shape: *const isize,
        strides: *mut isize,
        item_size: c_int,
        letter: u8,
    ) {
        (0..rank as usize).map(|step| if letter == b'F' { step } else { rank as usize - 1 - step }).fold(
            item_size as isize,
            |span, axis| {
                strides.add(axis).write(span);
                span * *shape.add(axis)
            },
        );
    }

    pub fn PyBuffer_SizeFromFormat(vm: &Vm, format: &str) -> PyResult<isize> {
        vm.to_index(&call_in(vm, "_struct", "calcsize", &tuple![format])?, &exc::OverflowError)
    }

    pub fn PyBuffer_ToContiguous(
        vm: &Vm,
        target: *mut u8,
        buffer: *const RawBuffer,
        length: isize,
        letter: u8,
    ) -> PyResult<()> {
        if length != (*buffer).length {
            return raise!(vm, ValueError, "PyBuffer_ToContiguous: len != view->len");
        }
        let view = borrowed_view(&*buffer);
        target.copy_from(view.bytes(order_of(&view, letter)).as_ptr(), length as usize);
        Ok(())
    }

    pub fn PyBuffer_FromContiguous(
        buffer: *const RawBuffer,
        source: *mut u8,
        _length: isize,
        letter: u8,
    ) -> PyResult<()> {
        let (target, mut strides) = (&*buffer, vec![0; (*buffer).rank as usize]);
        if !target.shape.is_null() {
            PyBuffer_FillContiguousStrides(
                target.rank,
                target.shape,
                strides.as_mut_ptr(),
                target.item_size as c_int,
                letter,
            );
        }
        let source =
            RawBuffer { data: source, exporter: None, strides: strides.as_ptr(), suboffsets: null(), ..*target };
        borrowed_view(&RawBuffer { readonly: 0, exporter: None, ..*target }).copy_from(&borrowed_view(&source));
        Ok(())
    }

    pub fn PyObject_CopyData(vm: &Vm, target: Obj, source: Obj) -> PyResult<()> {
        let (target, source) = (
            View::acquire(vm, &target, request::FULL_READONLY | request::WRITABLE)?,
            View::acquire(vm, &source, request::FULL_READONLY)?,
        );
        if target.size_in_bytes() != source.size_in_bytes() {
            return raise!(vm, BufferError, "destination is too small to receive data from source");
        }
        target.copy_from(&source);
        Ok(())
    }

    pub fn PyMemoryView_FromObject(vm: &Vm, exporter: Obj) -> PyResult<Ref<MemoryView>> {
        MemoryView::of(vm, &exporter)
    }

    pub fn PyMemoryView_FromBuffer(vm: &Vm, buffer: *const RawBuffer) -> PyResult<Ref<MemoryView>> {
        if (*buffer).rank > 64 {
            return raise!(vm, ValueError, "memoryview: number of dimensions must not exceed 64");
        }
        Ok(MemoryView::new(borrowed_view(&*buffer)))
    }

    pub fn PyMemoryView_FromMemory(data: *mut u8, length: isize, access: c_int) -> Ref<MemoryView> {
        const WRITE: c_int = 0x200;
        let readonly = (access != WRITE).into();
        let raw = RawBuffer { data, length, item_size: 1, readonly, rank: 1, ..RawBuffer::default() };
        MemoryView::new(borrowed_view(&raw))
    }

    pub fn PyMemoryView_GetContiguous(vm: &Vm, exporter: Obj, access: c_int, letter: u8) -> PyResult<Ref<MemoryView>> {
        const READ: c_int = 0x100;
        let view = MemoryView::of(vm, &exporter)?.view(vm)?;
        let order = order_of(&view, letter);
        if access != READ && (view.is_readonly() || !view.is_contiguous(order)) {
            return raise!(vm, BufferError, "a writable contiguous buffer was requested, and the object has none");
        }
        if view.is_contiguous(order) {
            return Ok(MemoryView::new(view));
        }
        let (mut description, copy, export) =
            (Description::of(&view), Bytes::new(&view.bytes(order)), ForeignExport::new());
        PyBuffer_FillContiguousStrides(
            description.shape.len() as c_int,
            description.shape.as_ptr(),
            description.strides.as_mut_ptr(),
            view.item_size() as c_int,
            letter,
        );
        let raw = description.to_raw(&view, request::FULL_READONLY);
        export.raw.get().write(RawBuffer {
            data: copy.as_ptr().cast_mut(),
            readonly: 1,
            exporter: Some(copy.into()),
            suboffsets: null(),
            ..raw
        });
        Ok(MemoryView::new(export.view()))
    }
}

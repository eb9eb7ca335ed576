//! Allocation, counting and the collector.

use scoria_object::builtin::weakref;
use scoria_object::heap::collector::{self, COLLECTOR, Generation};
use scoria_object::heap::foreign::{self, Visit};
use scoria_object::heap::{self, alloc, prefix_size};

use crate::prelude::*;

/// C counts on blocks that are aligned to 16, as those of such a size are.
#[inline]
fn rounded(size: usize) -> Option<usize> {
    size.max(1).checked_next_multiple_of(16)
}

unsafe fn allocate(vm: &Vm, class: &Type, length: isize, spare: usize) -> PyResult<*mut Object> {
    let object = foreign::allocate_zeroed(class, size(vm, length)? + spare).ok_or_else(|| vm.memory_error())?;
    if class.item_size() != 0 {
        (*object).at::<Cell<isize>>(offsets::SIZE as isize).set(length);
    }
    Ok(object)
}

#[exports(inert)]
pub mod exported {
    #[alias(PyObject_Malloc)]
    pub fn PyMem_Malloc(size: usize) -> *mut u8 {
        rounded(size).and_then(alloc::try_allocate).map_or(null_mut(), |block| block.as_ptr())
    }

    #[alias(PyObject_Calloc)]
    pub fn PyMem_Calloc(count: usize, size: usize) -> *mut u8 {
        match count.checked_mul(size) {
            Some(total @ ..=alloc::MAX_SMALL)
                if let block = PyMem_Malloc(total)
                    && !block.is_null() =>
            {
                libc::memset(block.cast(), 0, total).cast()
            }
            _ => PyMem_RawCalloc(count, size).cast(),
        }
    }

    #[alias(PyObject_Realloc)]
    pub fn PyMem_Realloc(block: *mut u8, size: usize) -> *mut u8 {
        rounded(size).and_then(|size| alloc::reallocate(block, size)).map_or(null_mut(), |block| block.as_ptr())
    }

    #[alias(PyMem_Free)]
    pub fn PyObject_Free(block: *mut u8) {
        alloc::free(block);
    }

    pub fn PyMem_RawMalloc(size: usize) -> *mut c_void {
        libc::malloc(size.max(1))
    }

    pub fn PyMem_RawCalloc(count: usize, size: usize) -> *mut c_void {
        if count == 0 || size == 0 { libc::calloc(1, 1) } else { libc::calloc(count, size) }
    }

    pub fn PyMem_RawRealloc(block: *mut c_void, size: usize) -> *mut c_void {
        libc::realloc(block, size.max(1))
    }

    pub fn PyMem_RawFree(block: *mut c_void) {
        libc::free(block);
    }

    pub fn map_arena(_context: usize, size: usize) -> *mut c_void {
        PyMem_RawMalloc(size)
    }

    pub fn unmap_arena(_context: usize, arena: *mut c_void) {
        PyMem_RawFree(arena);
    }

    pub fn PyObject_GetArenaAllocator(allocator: &mut [usize; 3]) {
        *allocator = [0, c::map_arena as *const () as usize, c::unmap_arena as *const () as usize];
    }

    /// -2 means that `tracemalloc` is off.
    pub fn PyTraceMalloc_Track(domain: u32, block: *mut u8, size: usize) -> c_int {
        if alloc::report_foreign(domain, block, Some(size)) { 0 } else { -2 }
    }

    pub fn PyTraceMalloc_Untrack(domain: u32, block: *mut u8) -> c_int {
        if alloc::report_foreign(domain, block, None) { 0 } else { -2 }
    }

    pub fn PyType_GenericAlloc(vm: &Vm, class: TypePtr, length: isize) -> PyResult<*mut Object> {
        let (class, object) = (&*class, allocate(vm, &*class, length, 1)?);
        // These two are not whole when they are zero.
        if class.extends::<Tuple>() {
            (*object.cast::<Tuple>()).hash.set(-1);
        } else if class.extends::<Dict>() {
            let empty = std::mem::ManuallyDrop::new(Dict::default());
            object
                .add(1)
                .cast::<u8>()
                .copy_from(std::ptr::from_ref(empty.header()).add(1).cast(), size_of::<Dict>() - size_of::<Object>());
        }
        (*object).start_tracking();
        Ok(object)
    }

    #[alias(_PyObject_GC_New)]
    pub fn _PyObject_New(vm: &Vm, class: TypePtr) -> PyResult<*mut Object> {
        allocate(vm, &*class, 0, 0)
    }

    #[alias(_PyObject_GC_NewVar)]
    pub fn _PyObject_NewVar(vm: &Vm, class: TypePtr, length: isize) -> PyResult<*mut Object> {
        allocate(vm, &*class, length, 0)
    }

    pub fn _PyObject_GC_Resize(vm: &Vm, object: *mut Object, length: isize) -> PyResult<*mut Object> {
        let (class, prefix) = ((*object).class(), prefix_size((*object).class().flags()));
        let total = size(vm, length)?.saturating_mul(class.item_size()).saturating_add(prefix + class.basic_size());
        let block = PyMem_Realloc(object.cast::<u8>().sub(prefix), total).as_mut().ok_or_else(|| vm.memory_error())?;
        Ok(set_size(std::ptr::from_mut(block).add(prefix).cast(), length))
    }

    fn set_size(object: *mut Object, length: isize) -> *mut Object {
        (*object).at::<Cell<isize>>(offsets::SIZE as isize).set(length);
        object
    }

    pub fn PyObject_Init(vm: &Vm, object: *mut Object, class: TypePtr) -> PyResult<*mut Object> {
        object.as_mut().ok_or_else(|| vm.memory_error())?;
        object.cast::<[usize; 2]>().write([1, class as usize]);
        (*class).header().retain();
        Ok(object)
    }

    pub fn PyObject_InitVar(vm: &Vm, object: *mut Object, class: TypePtr, length: isize) -> PyResult<*mut Object> {
        PyObject_Init(vm, object, class).map(|object| set_size(object, length))
    }

    pub fn _Py_NewReference(object: *mut u64) {
        object.write(1);
    }

    pub fn PyObject_GC_Del(object: *mut Object) {
        (*object).stop_tracking();
        alloc::free(object.cast::<u8>().sub(prefix_size((*object).class().flags())));
    }

    pub fn PyObject_GC_Track(object: Ptr) {
        (*object).start_tracking();
    }

    pub fn PyObject_GC_UnTrack(object: Ptr) {
        (*object).stop_tracking();
    }

    pub fn PyObject_GC_IsTracked(object: Ptr) -> bool {
        (*object).is_tracked()
    }

    pub fn PyObject_GC_IsFinalized(object: Ptr) -> bool {
        (*object).is_finalized()
    }

    pub fn PyObject_IS_GC(object: Ptr) -> bool {
        (*object).class().has_flag(flags::HAVE_GC)
    }

    pub fn _Py_Dealloc(object: *mut Object) {
        heap::dealloc(object);
    }

    pub fn _PyTrash_thread_deposit_object(_thread: usize, object: Ptr) {
        (*object).stop_tracking();
        heap::deposit(&*object);
    }

    pub fn _PyTrash_thread_destroy_chain(_thread: usize) {
        heap::empty_trashcan();
    }

    #[alias(_Py_IncRef)]
    pub fn Py_IncRef(object: Ptr) {
        object.as_ref().inspect(|object| object.retain());
    }

    #[alias(_Py_DecRef)]
    pub fn Py_DecRef(object: Option<Value>) {
        drop(object);
    }

    #[alias(Py_XNewRef)]
    pub fn Py_NewRef(object: Ptr) -> Ptr {
        Py_IncRef(object);
        object
    }

    pub fn Py_REFCNT(object: Ptr) -> isize {
        (*object).count() as isize
    }

    pub fn _Py_SetRefcnt(object: Ptr, count: isize) {
        if !(*object).is_immortal() {
            (*object).at::<Cell<u32>>(0).set(count as u32);
        }
    }

    pub fn Py_TYPE(object: Ptr) -> TypePtr {
        (*object).class()
    }

    pub fn _Py_SetImmortal(object: Ptr) {
        (*object).make_immortal();
    }

    pub fn PyUnstable_IsImmortal(object: Ptr) -> bool {
        (*object).is_immortal()
    }

    pub fn PyUnstable_Object_IsUniquelyReferenced(vm: &Vm, object: Ptr) -> bool {
        // `ndarray.resize` asks. For the runtime's own types, "no" only costs a copy.
        let may_be_lent = (*object).count() == 2 && (*object).class().has_flag(flags::FOREIGN_LAYOUT);
        (*object).is_unique() || may_be_lent && scoria_interp::frames::is_lending(vm, &*object)
    }

    /// Neither tier can tell, and "no" is always a safe answer. Counting is never deferred.
    #[alias(PyUnstable_Object_EnableDeferredRefcount)]
    pub fn PyUnstable_Object_IsUniqueReferencedTemporary(_object: Ptr) -> bool {
        false
    }

    pub fn PyObject_CallFinalizer(object: Ptr) {
        heap::finalize_once(&*object);
    }

    pub fn PyObject_CallFinalizerFromDealloc(object: Ptr) -> c_int {
        -c_int::from(heap::resurrected_by_finalizer(&*object))
    }

    pub fn PyObject_ClearWeakRefs(object: Ptr) {
        weakref::clear_and_notify(&*object);
    }

    pub fn PyObject_ClearManagedDict(object: Ptr) {
        foreign::clear_managed_dict(&*object);
    }

    pub fn PyObject_VisitManagedDict(object: Ptr, visit: usize, argument: *mut c_void) -> c_int {
        foreign::with_c_visitor(std::mem::transmute::<usize, Visit>(visit), argument, |visitor| {
            foreign::trace_managed_dict(&*object, visitor)
        })
    }

    pub fn PyGC_Collect(vm: &Vm) -> usize {
        if COLLECTOR.enabled.get() { vm.run_aside(|| collector::collect(vm, Generation::All)) } else { 0 }
    }

    pub fn PyGC_Enable() -> bool {
        COLLECTOR.enabled.replace(true)
    }

    pub fn PyGC_Disable() -> bool {
        COLLECTOR.enabled.replace(false)
    }

    pub fn PyGC_IsEnabled() -> bool {
        COLLECTOR.enabled.get()
    }
}

//! What any object can do.

use scoria_interp::generator::{Step, send_to};
use scoria_object::types::INSTANCE_PROPERTIES;

use crate::calling::call_c;
use crate::prelude::*;
use crate::slots::table::{self, Place};

/// The containers whose `repr` C has in progress, each with its thread.
static IN_REPR: Global<RefCell<Vec<(*const Vm, Ptr)>>> = Global::new(RefCell::new(Vec::new()));

/// For the old functions that cannot fail.
pub fn ignoring_errors(vm: &Vm, function: &str, answer: PyResult<bool>) -> bool {
    answer.unwrap_or_else(|Raised| {
        vm.report_unraisable(&format!("Exception ignored in {function}()"), None);
        false
    })
}

#[exports]
pub mod exported {
    pub fn PyObject_GetAttr(vm: &Vm, object: Obj, name: Obj) -> PyResult {
        vm.get_attr(&object, &*vm.attribute_name(&name)?)
    }

    pub fn PyObject_GetAttrString(vm: &Vm, object: Obj, name: &str) -> PyResult {
        vm.get_attr(&object, &Str::intern(name))
    }

    pub fn PyObject_GetOptionalAttr(vm: &Vm, object: Obj, name: Obj, result: &mut Ptr) -> PyResult<bool> {
        *result = null();
        Ok(store(result, vm.lookup_attr(&object, &*vm.attribute_name(&name)?)?))
    }

    pub fn PyObject_GetOptionalAttrString(vm: &Vm, object: Obj, name: &str, result: &mut Ptr) -> PyResult<bool> {
        *result = null();
        Ok(store(result, vm.lookup_attr(&object, &Str::intern(name))?))
    }

    pub fn PyObject_HasAttrWithError(vm: &Vm, object: Obj, name: Obj) -> PyResult<bool> {
        Ok(vm.lookup_attr(&object, &*vm.attribute_name(&name)?)?.is_some())
    }

    pub fn PyObject_HasAttrStringWithError(vm: &Vm, object: Obj, name: &str) -> PyResult<bool> {
        Ok(vm.lookup_attr(&object, &Str::intern(name))?.is_some())
    }

    pub fn PyObject_HasAttr(vm: &Vm, object: Obj, name: Obj) -> bool {
        ignoring_errors(vm, "PyObject_HasAttr", PyObject_HasAttrWithError(vm, object, name))
    }

    pub fn PyObject_HasAttrString(vm: &Vm, object: Obj, name: &str) -> bool {
        ignoring_errors(vm, "PyObject_HasAttrString", PyObject_HasAttrStringWithError(vm, object, name))
    }

    pub fn PyObject_SetAttr(vm: &Vm, object: Obj, name: Obj, value: Option<Obj>) -> PyResult<()> {
        let name = vm.attribute_name(&name)?;
        // mypyc sets an attribute of a class that it has yet to fill in, and which must not be readied now.
        if let Some((class, value)) =
            object.downcast::<Type>().filter(|class| !class.is_ready() && class.spec().is_none()).zip(value)
        {
            class
                .header()
                .at::<OptField<Ref<Dict>>>(offsets::DICT as isize)
                .get_or_init(Dict::new)
                .set_str(&name, value.to_value());
            return Ok(());
        }
        vm.store_attr(&object, &name, value.as_deref())
    }

    pub fn PyObject_SetAttrString(vm: &Vm, object: Obj, name: &str, value: Option<Obj>) -> PyResult<()> {
        vm.store_attr(&object, &Str::intern(name), value.as_deref())
    }

    pub fn PyObject_DelAttr(vm: &Vm, object: Obj, name: Obj) -> PyResult<()> {
        PyObject_SetAttr(vm, object, name, None)
    }

    pub fn PyObject_DelAttrString(vm: &Vm, object: Obj, name: &str) -> PyResult<()> {
        PyObject_SetAttrString(vm, object, name, None)
    }

    pub fn PyObject_GenericGetAttr(vm: &Vm, object: Obj, name: Obj) -> PyResult {
        let name = vm.attribute_name(&name)?;
        vm.generic_get_attr(&object, &name)?.ok_or_else(|| vm.no_attribute(&object, &name))
    }

    pub fn PyObject_GenericSetAttr(vm: &Vm, object: Obj, name: Obj, value: Option<Obj>) -> PyResult<()> {
        vm.generic_set_attr(&object, &*vm.attribute_name(&name)?, value.as_deref())
    }

    pub fn PyObject_GenericGetDict(vm: &Vm, object: Ptr) -> PyResult<Ref<Dict>> {
        (*object).instance_dict().ok_or_else(|| vm.error(&exc::AttributeError, "This object has no __dict__"))
    }

    pub fn PyObject_GenericSetDict(vm: &Vm, object: Obj, dict: Option<Obj>) -> PyResult<()> {
        let Some((dict, set)) = dict.zip(INSTANCE_PROPERTIES.properties[0].set) else {
            return raise!(vm, TypeError, "cannot delete __dict__");
        };
        set(vm, &object, Some(&dict))
    }

    pub fn _PyObject_GetDictPtr(object: Ptr) -> *const OptField<Ref<Dict>> {
        (*object).dict_field().map_or(null(), std::ptr::from_ref)
    }

    pub fn PyObject_Repr(vm: &Vm, object: Option<Obj>) -> PyResult<Ref<Str>> {
        object.map_or_else(|| Ok(Str::new("<NULL>")), |object| vm.repr(&object))
    }

    pub fn PyObject_Str(vm: &Vm, object: Option<Obj>) -> PyResult<Ref<Str>> {
        object.map_or_else(|| Ok(Str::new("<NULL>")), |object| vm.str(&object))
    }

    pub fn PyObject_ASCII(vm: &Vm, object: Obj) -> PyResult<Ref<Str>> {
        vm.ascii(&object)
    }

    pub fn PyObject_Format(vm: &Vm, object: Obj, spec: Option<&Str>) -> PyResult<Ref<Str>> {
        vm.format(&object.unboxed(), spec.unwrap_or(Str::empty()))
    }

    pub fn PyObject_Print(vm: &Vm, object: Option<Obj>, file: *mut libc::FILE, is_raw: bool) -> PyResult<()> {
        let text = if is_raw { PyObject_Str(vm, object) } else { PyObject_Repr(vm, object) }?.to_string();
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), file);
        Ok(())
    }

    pub fn PyObject_Dir(vm: &Vm, object: Option<Obj>) -> PyResult {
        call_in(vm, "builtins", "dir", Obj::as_values(object.as_slice()))
    }

    pub fn PyObject_Type(object: Obj) -> Value {
        object.class().to_value()
    }

    pub fn PyObject_Hash(vm: &Vm, object: Obj) -> PyResult<i64> {
        vm.hash(&object.unboxed())
    }

    pub fn PyObject_HashNotImplemented(vm: &Vm, object: Obj) -> PyResult<i64> {
        raise!(vm, TypeError, "unhashable type: '{}'", object.type_name())
    }

    #[alias(PyObject_GenericHash)]
    pub fn Py_HashPointer(pointer: usize) -> i64 {
        Some(pointer.rotate_right(4) as i64).filter(|&hash| hash != -1).unwrap_or(-2)
    }

    pub fn Py_HashBuffer(data: *const u8, length: usize) -> i64 {
        scoria_object::builtin::string::hash_bytes(items(data, length))
    }

    pub fn PyObject_IsTrue(vm: &Vm, object: Obj) -> PyResult<bool> {
        vm.truth(&object.unboxed())
    }

    pub fn PyObject_Not(vm: &Vm, object: Obj) -> PyResult<bool> {
        PyObject_IsTrue(vm, object).map(|truth| !truth)
    }

    #[alias(PyUnicode_RichCompare)]
    pub fn PyObject_RichCompare(vm: &Vm, left: Obj, right: Obj, op: c_int) -> PyResult {
        vm.compare(&left.unboxed(), &right.unboxed(), CompareOp::ALL[op as usize])
    }

    pub fn PyObject_RichCompareBool(vm: &Vm, left: Obj, right: Obj, op: c_int) -> PyResult<bool> {
        match CompareOp::ALL[op as usize] {
            op if op.is_equality() && left.word() == right.word() => Ok(op == CompareOp::Eq),
            op => vm.compare_bool(&left.unboxed(), &right.unboxed(), op),
        }
    }

    pub fn PyObject_IsInstance(vm: &Vm, object: Obj, classes: Obj) -> PyResult<bool> {
        vm.is_instance(&object, &classes)
    }

    pub fn PyObject_IsSubclass(vm: &Vm, class: Obj, classes: Obj) -> PyResult<bool> {
        vm.is_subclass(&class, &classes)
    }

    pub fn Py_Is(left: Obj, right: Obj) -> bool {
        left.is(&right)
    }

    pub fn Py_IsNone(object: Obj) -> bool {
        object.is_none()
    }

    pub fn Py_IsTrue(object: Obj) -> bool {
        object.as_bool() == Some(true)
    }

    pub fn Py_IsFalse(object: Obj) -> bool {
        object.as_bool() == Some(false)
    }

    /// Every constant is immortal, so a new reference is also a borrowed one.
    #[alias(Py_GetConstantBorrowed)]
    pub fn Py_GetConstant(vm: &Vm, id: u32) -> PyResult {
        static EMPTY_BYTES: Global<OptField<Ref<Bytes>>> = Global::new(OptField::empty());
        Ok(match id {
            0 => Value::none(),
            1 | 2 => Value::bool(id == 2),
            3 => Value::ellipsis(),
            4 => Value::not_implemented(),
            5 | 6 => Value::int(i64::from(id) - 5),
            7 => Str::empty().to_value(),
            8 => EMPTY_BYTES.get_or_init(|| Bytes::new(&[]).leak().to_ref()).into(),
            9 => Tuple::empty().into(),
            _ => return bad_call(vm),
        })
    }

    #[alias(PyObject_Length)]
    pub fn PyObject_Size(vm: &Vm, object: Obj) -> PyResult<usize> {
        vm.len(&object)
    }

    pub fn PyObject_LengthHint(vm: &Vm, object: Obj, default: usize) -> PyResult<usize> {
        vm.length_hint(&object, default)
    }

    pub fn PyObject_GetItem(vm: &Vm, object: Obj, key: Obj) -> PyResult {
        vm.get_item(&object, &key.unboxed())
    }

    pub fn PyObject_SetItem(vm: &Vm, object: Obj, key: Obj, value: Obj) -> PyResult<()> {
        vm.set_item(&object, &key.unboxed(), &value)
    }

    pub fn PyObject_DelItem(vm: &Vm, object: Obj, key: Obj) -> PyResult<()> {
        vm.del_item(&object, &key.unboxed())
    }

    pub fn PyObject_DelItemString(vm: &Vm, object: Obj, key: &str) -> PyResult<()> {
        vm.del_item(&object, &key.into_value())
    }

    pub fn PyObject_GetIter(vm: &Vm, iterable: Obj) -> PyResult {
        vm.iter(&iterable)
    }

    pub fn PyObject_GetAIter(vm: &Vm, iterable: Obj) -> PyResult {
        call_in(vm, "builtins", "aiter", &[iterable.to_value()])
    }

    pub fn PyObject_SelfIter(iterator: Obj) -> Value {
        iterator.to_value()
    }

    pub fn PySeqIter_New(sequence: Obj) -> Value {
        scoria_object::protocol::SequenceIterator::over(sequence.to_value()).into()
    }

    pub fn PyCallIter_New(vm: &Vm, callable: Obj, sentinel: Obj) -> PyResult {
        call_in(vm, "builtins", "iter", Obj::as_values(&[callable, sentinel]))
    }

    pub fn PyIter_Check(object: Obj) -> bool {
        object.is_iterator()
    }

    pub fn PyAIter_Check(object: Obj) -> bool {
        object.class().slot(slots::ANEXT).is_some()
    }

    pub fn PyIter_Next(vm: &Vm, iterator: Obj) -> PyResult<Option<Value>> {
        vm.next(&iterator)
    }

    pub fn PyIter_NextItem(vm: &Vm, iterator: Obj, item: &mut Ptr) -> PyResult<bool> {
        *item = null();
        Ok(store(item, vm.next(&iterator)?))
    }

    /// The answer is 1 for an item and 0 for the result.
    pub fn PyIter_Send(vm: &Vm, iterator: Obj, value: Obj, result: &mut Ptr) -> PyResult<c_int> {
        *result = null();
        let own = Place(table::SEND).get(iterator.class());
        if own != 0 && iterator.class().is_foreign() {
            return Ok(call_c!(own; iterator, value, result => c_int));
        }
        let (answer, value) = match send_to(vm, &iterator, value.unboxed().to_value())? {
            Step::Yielded(item) => (1, item),
            Step::Returned(value) => (0, value),
        };
        *result = give(value);
        Ok(answer)
    }

    pub fn Py_EnterRecursiveCall(vm: &Vm, activity: *const c_char) -> PyResult<()> {
        vm.check_stack("").or_else(|Raised| vm.recursion_error(<&str>::from_c(activity)?))
    }

    pub fn _Py_CheckRecursiveCall(vm: &Vm, _thread: usize, activity: *const c_char) -> PyResult<()> {
        Py_EnterRecursiveCall(vm, activity)
    }

    /// The stack itself is the count.
    pub fn Py_LeaveRecursiveCall() {}

    pub fn Py_ReprEnter(vm: &Vm, container: Ptr) -> bool {
        let is_in_progress = IN_REPR.borrow().contains(&(vm, container));
        IN_REPR.borrow_mut().extend((!is_in_progress).then_some((std::ptr::from_ref(vm), container)));
        is_in_progress
    }

    pub fn Py_ReprLeave(vm: &Vm, container: Ptr) {
        IN_REPR.borrow_mut().retain(|&other| other != (vm, container));
    }
}

//! The native classes that C extensions find by symbol.

const SYMBOLS: &str = "
    type:PyType_Type int:PyLong_Type bool:PyBool_Type float:PyFloat_Type complex:PyComplex_Type str:PyUnicode_Type
    bytes:PyBytes_Type bytearray:PyByteArray_Type memoryview:PyMemoryView_Type tuple:PyTuple_Type list:PyList_Type
    dict:PyDict_Type set:PySet_Type frozenset:PyFrozenSet_Type slice:PySlice_Type range:PyRange_Type
    module:PyModule_Type function:PyFunction_Type method:PyMethod_Type cell:PyCell_Type code:PyCode_Type
    frame:PyFrame_Type traceback:PyTraceBack_Type generator:PyGen_Type coroutine:PyCoro_Type
    async_generator:PyAsyncGen_Type builtin_function_or_method:PyCFunction_Type method_descriptor:PyMethodDescr_Type
    classmethod_descriptor:PyClassMethodDescr_Type getset_descriptor:PyGetSetDescr_Type
    member_descriptor:PyMemberDescr_Type wrapper_descriptor:PyWrapperDescr_Type method-wrapper:_PyMethodWrapper_Type
    property:PyProperty_Type classmethod:PyClassMethod_Type staticmethod:PyStaticMethod_Type super:PySuper_Type
    mappingproxy:PyDictProxy_Type dict_keys:PyDictKeys_Type dict_values:PyDictValues_Type dict_items:PyDictItems_Type
    dict_keyiterator:PyDictIterKey_Type dict_valueiterator:PyDictIterValue_Type dict_itemiterator:PyDictIterItem_Type
    dict_reversekeyiterator:PyDictRevIterKey_Type dict_reversevalueiterator:PyDictRevIterValue_Type
    dict_reverseitemiterator:PyDictRevIterItem_Type list_iterator:PyListIter_Type list_reverseiterator:PyListRevIter_Type
    tuple_iterator:PyTupleIter_Type range_iterator:PyRangeIter_Type longrange_iterator:PyLongRangeIter_Type
    set_iterator:PySetIter_Type str_iterator:PyUnicodeIter_Type bytes_iterator:PyBytesIter_Type
    bytearray_iterator:PyByteArrayIter_Type iterator:PySeqIter_Type callable_iterator:PyCallIter_Type
    enumerate:PyEnum_Type reversed:PyReversed_Type zip:PyZip_Type map:PyMap_Type filter:PyFilter_Type
    ellipsis:PyEllipsis_Type NoneType:_PyNone_Type NotImplementedType:_PyNotImplemented_Type PyCapsule:PyCapsule_Type
    types.GenericAlias:Py_GenericAliasType types.SimpleNamespace:_PyNamespace_Type collections.OrderedDict:PyODict_Type
    weakref.ReferenceType:_PyWeakref_RefType _contextvars.Context:PyContext_Type _contextvars.ContextVar:PyContextVar_Type
    _contextvars.Token:PyContextToken_Type instancemethod:PyInstanceMethod_Type moduledef:PyModuleDef_Type
";

/// The symbol of the class that has this Python name.
pub fn symbol_of(class: &str) -> Option<&'static str> {
    SYMBOLS.split_whitespace().find_map(|pair| pair.strip_prefix(class)?.strip_prefix(':'))
}

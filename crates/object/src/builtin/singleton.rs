//! `None`, `NotImplemented`, `Ellipsis`, `True` and `False`: statics that are compared by address.

use crate::{Bool, Global, Object, class};

/// The type of `None`.
#[class(symbol = NONE_TYPE)]
pub struct NoneType(Object);

/// The type of `NotImplemented`.
#[class(symbol = NOT_IMPLEMENTED_TYPE)]
pub struct NotImplementedType(Object);

/// The type of `...`.
#[class(name = "ellipsis", symbol = ELLIPSIS_TYPE)]
pub struct EllipsisType(Object);

#[unsafe(export_name = "_Py_NoneStruct")]
pub static NONE: Global<Object> = Global::new(Object::new_static(&raw const NONE_TYPE));
#[unsafe(export_name = "_Py_NotImplementedStruct")]
pub static NOT_IMPLEMENTED: Global<Object> = Global::new(Object::new_static(&raw const NOT_IMPLEMENTED_TYPE));
#[unsafe(export_name = "_Py_EllipsisObject")]
pub static ELLIPSIS: Global<Object> = Global::new(Object::new_static(&raw const ELLIPSIS_TYPE));
#[unsafe(export_name = "_Py_TrueStruct")]
pub static TRUE: Global<Bool> = Global::new(Bool::new_static(true));
#[unsafe(export_name = "_Py_FalseStruct")]
pub static FALSE: Global<Bool> = Global::new(Bool::new_static(false));

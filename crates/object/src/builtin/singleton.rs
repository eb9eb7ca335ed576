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

pub static NONE: Global<Object> = Global::new(Object::new_static(&raw const NONE_TYPE));
pub static NOT_IMPLEMENTED: Global<Object> = Global::new(Object::new_static(&raw const NOT_IMPLEMENTED_TYPE));
pub static ELLIPSIS: Global<Object> = Global::new(Object::new_static(&raw const ELLIPSIS_TYPE));
pub static TRUE: Global<Bool> = Global::new(Bool::new_static(true));
pub static FALSE: Global<Bool> = Global::new(Bool::new_static(false));

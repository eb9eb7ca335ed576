//! The DB-API's exceptions.

use std::cell::OnceCell;

use libsqlite3_sys as ffi;
use scoria_object::new_exception_class;
use scoria_object::prelude::*;

macro_rules! kinds {
    ($($name:ident: $base:expr,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Kind { $($name),* }
        use Kind::*;
        pub const KINDS: &[(Kind, Option<Kind>)] = &[$(($name, $base)),*];
    };
}

kinds! {
    Warning: None,
    Error: None,
    InterfaceError: Some(Error),
    DatabaseError: Some(Error),
    InternalError: Some(DatabaseError),
    OperationalError: Some(DatabaseError),
    ProgrammingError: Some(DatabaseError),
    IntegrityError: Some(DatabaseError),
    DataError: Some(DatabaseError),
    NotSupportedError: Some(DatabaseError),
}

static CLASSES: Global<[OnceCell<&Type>; KINDS.len()]> = Global::new([const { OnceCell::new() }; KINDS.len()]);

impl Kind {
    pub fn class(self, vm: &Vm) -> PyResult<&'static Type> {
        if let Some(class) = CLASSES[self as usize].get() {
            return Ok(class);
        }
        let base = KINDS[self as usize].1.map_or(Ok(&exc::Exception), |base| base.class(vm))?;
        let class = new_exception_class(vm, &format!("sqlite3.{self:?}"), &[base])?;
        Ok(CLASSES[self as usize].get_or_init(|| class.leak()))
    }

    fn value(self, vm: &Vm) -> PyResult {
        Ok(self.class(vm)?.to_value())
    }

    #[cold]
    pub fn raise<T>(self, vm: &Vm, message: impl std::fmt::Display) -> PyResult<T> {
        Err(vm.error(self.class(vm)?, message))
    }
}

/// The value given to an attribute's setter.
pub fn undeletable<'a>(vm: &Vm, name: &str, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.map_or_else(|| raise!(vm, AttributeError, "cannot delete {name} attribute"), Ok)
}

/// Raises the exception for an extended result code.
#[cold]
pub fn raise_code<T>(vm: &Vm, code: i32, message: &str) -> PyResult<T> {
    let kind = match code & 0xff {
        ffi::SQLITE_NOMEM => return Err(vm.memory_error()),
        ffi::SQLITE_INTERNAL | ffi::SQLITE_NOTFOUND => InternalError,
        ffi::SQLITE_CORRUPT => DatabaseError,
        ffi::SQLITE_ERROR..=ffi::SQLITE_SCHEMA => OperationalError,
        ffi::SQLITE_TOOBIG => DataError,
        ffi::SQLITE_CONSTRAINT | ffi::SQLITE_MISMATCH => IntegrityError,
        ffi::SQLITE_MISUSE | ffi::SQLITE_RANGE => InterfaceError,
        _ => DatabaseError,
    };
    let exception = vm.new_exception(kind.class(vm)?, &[message.into_value()])?;
    let name = crate::constants::RESULT_CODES.iter().find(|known| known.1 == code).map_or("unknown", |known| known.0);
    vm.set_attr(exception.value(), intern!("sqlite_errorcode"), &code.into_value())?;
    vm.set_attr(exception.value(), intern!("sqlite_errorname"), &name.into_value())?;
    Err(vm.throw(exception))
}

#[methods]
pub mod exception_attributes {
    #[getter(name = "Warning")]
    fn warning(vm: &Vm, _: &Value) -> PyResult {
        Warning.value(vm)
    }
    #[getter(name = "Error")]
    fn error(vm: &Vm, _: &Value) -> PyResult {
        Error.value(vm)
    }
    #[getter(name = "InterfaceError")]
    fn interface(vm: &Vm, _: &Value) -> PyResult {
        InterfaceError.value(vm)
    }
    #[getter(name = "DatabaseError")]
    fn database(vm: &Vm, _: &Value) -> PyResult {
        DatabaseError.value(vm)
    }
    #[getter(name = "InternalError")]
    fn internal(vm: &Vm, _: &Value) -> PyResult {
        InternalError.value(vm)
    }
    #[getter(name = "OperationalError")]
    fn operational(vm: &Vm, _: &Value) -> PyResult {
        OperationalError.value(vm)
    }
    #[getter(name = "ProgrammingError")]
    fn programming(vm: &Vm, _: &Value) -> PyResult {
        ProgrammingError.value(vm)
    }
    #[getter(name = "IntegrityError")]
    fn integrity(vm: &Vm, _: &Value) -> PyResult {
        IntegrityError.value(vm)
    }
    #[getter(name = "DataError")]
    fn data(vm: &Vm, _: &Value) -> PyResult {
        DataError.value(vm)
    }
    #[getter(name = "NotSupportedError")]
    fn not_supported(vm: &Vm, _: &Value) -> PyResult {
        NotSupportedError.value(vm)
    }
}

//! Calls from SQLite into Python.
//!
//! Each entry point gets a `Field` of its database as user data, and takes the GIL before it touches an
//! object. SQLite's documented arguments are the safety conditions of them all.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use libsqlite3_sys::{self as ffi, sqlite3_context as Context, sqlite3_value as Argument};
use scoria_object::prelude::*;

use super::database::{holding_gil, is_interrupted, without_gil};
use super::{Database, Datum, blob_of, bytes_at, decode, owned_text, text_of};
use crate::errors::Kind::ProgrammingError;

pub static REPORTS_ERRORS: Global<Cell<bool>> = Global::new(Cell::new(false));
const INSTRUCTIONS_BETWEEN_YIELDS: c_int = 100_000;

#[derive(Clone, Copy, Debug)]
pub enum Routine {
    Scalar { is_deterministic: bool },
    Aggregate,
    Window,
}

pub enum Hook {
    Authorizer,
    /// With the instructions between calls.
    Progress(i32),
    Trace,
}

/// Runs `body` with the callable, keeping any exception that is under way. A failure becomes a result code.
unsafe fn enter<R>(data: *mut c_void, body: impl FnOnce(&Vm, &Value) -> PyResult<R>) -> Result<R, c_int> {
    holding_gil(|vm| {
        let callable = (*data.cast::<Field>()).get();
        let pending = vm.has_error().then(|| vm.take_error());
        let result = body(vm, &callable).map_err(|Raised| {
            let known = [(&exc::MemoryError, ffi::SQLITE_NOMEM), (&exc::OverflowError, ffi::SQLITE_TOOBIG)];
            let code = known.iter().find(|(class, _)| vm.error_is(class)).map_or(ffi::SQLITE_ERROR, |found| found.1);
            if REPORTS_ERRORS.get() {
                vm.report_unraisable("Exception ignored on sqlite3 callback", Some(&callable));
            }
            vm.clear_error();
            code
        });
        if let Some(pending) = pending {
            let Raised = vm.restore_error(pending);
        }
        result
    })
}

/// Runs part of an SQL function. `method` names it in an aggregate, for the message if it fails.
unsafe fn enter_routine(context: *mut Context, method: &Cell<&str>, body: impl FnOnce(&Vm, &Value) -> PyResult<()>) {
    let mut is_missing = false;
    let outcome = enter(ffi::sqlite3_user_data(context), |vm, callable| {
        body(vm, callable).inspect_err(|_| is_missing = vm.error_is(&exc::AttributeError))
    });
    let message = match (outcome, method.get()) {
        (Ok(()), _) => return,
        (Err(ffi::SQLITE_NOMEM), _) => return ffi::sqlite3_result_error_nomem(context),
        (Err(ffi::SQLITE_TOOBIG), _) => return ffi::sqlite3_result_error_toobig(context),
        (_, "") => "user-defined function raised exception".to_owned(),
        (_, method) if is_missing && method != "__init__" => {
            format!("user-defined aggregate's '{method}' method not defined")
        }
        (_, method) => format!("user-defined aggregate's '{method}' method raised error"),
    };
    ffi::sqlite3_result_error(context, message.as_ptr().cast(), message.len() as c_int);
}

unsafe fn arguments(vm: &Vm, count: c_int, values: *mut *mut Argument) -> PyResult<Vec<Value>> {
    let convert = |index| {
        let value = *values.add(index);

        Ok(match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => Value::int(ffi::sqlite3_value_int64(value)),
            ffi::SQLITE_FLOAT => Value::float(ffi::sqlite3_value_double(value)),
            ffi::SQLITE_TEXT => decode(vm, text_of(vm, value)?)?,
            ffi::SQLITE_BLOB => blob_of(vm, value)?.try_into_value(vm)?,
            _ => Value::none(),
        })
    };
    (0..count as usize).map(convert).collect()
}

unsafe fn set_result(vm: &Vm, context: *mut Context, value: &Value) -> PyResult<()> {
    let copy = ffi::SQLITE_TRANSIENT();
    match Datum::new(vm, value)? {
        Some(Datum::Null) => ffi::sqlite3_result_null(context),
        Some(Datum::Integer(int)) => ffi::sqlite3_result_int64(context, int),
        Some(Datum::Real(real)) => ffi::sqlite3_result_double(context, real),
        Some(Datum::Text(text)) => {
            ffi::sqlite3_result_text64(context, text.as_ptr().cast(), text.len() as u64, copy, ffi::SQLITE_UTF8 as u8);
        }
        Some(Datum::Blob(blob)) => ffi::sqlite3_result_blob64(context, blob.as_ptr().cast(), blob.len() as u64, copy),
        None => {
            let name = value.type_name();
            let message = format!("User-defined functions cannot return '{name}' values to SQLite");
            return ProgrammingError.raise(vm, message);
        }
    }
    Ok(())
}

unsafe extern "C" fn scalar(context: *mut Context, count: c_int, values: *mut *mut Argument) {
    enter_routine(context, &Cell::new(""), |vm, function| {
        set_result(vm, context, &vm.call(function, &arguments(vm, count, values)?)?)
    });
}

/// SQLite zeroes this memory, which is an empty field.
unsafe fn accumulator<'a>(context: *mut Context, size: usize) -> Option<&'a OptField> {
    ffi::sqlite3_aggregate_context(context, size as c_int).cast::<OptField>().as_ref()
}

unsafe fn call_aggregate(context: *mut Context, name: &Str, count: c_int, values: *mut *mut Argument) {
    let method = Cell::new("__init__");
    enter_routine(context, &method, |vm, class| {
        let field = accumulator(context, size_of::<OptField>()).ok_or_else(|| vm.memory_error())?;
        if !field.is_set() {
            field.set(vm.call(class, &[])?);
        }
        method.set(name.as_str().unwrap_or_default());
        let result = vm.call_method(&field.get_or_none(), name, &arguments(vm, count, values)?)?;
        if *name == *"value" { set_result(vm, context, &result) } else { Ok(()) }
    });
}

unsafe extern "C" fn step(context: *mut Context, count: c_int, values: *mut *mut Argument) {
    holding_gil(|_| call_aggregate(context, intern!("step"), count, values));
}

unsafe extern "C" fn inverse(context: *mut Context, count: c_int, values: *mut *mut Argument) {
    holding_gil(|_| call_aggregate(context, intern!("inverse"), count, values));
}

unsafe extern "C" fn current_value(context: *mut Context) {
    holding_gil(|_| call_aggregate(context, intern!("value"), 0, null_mut()));
}

unsafe extern "C" fn finalize(context: *mut Context) {
    holding_gil(|_| {
        let Some(instance) = accumulator(context, 0).and_then(OptField::take) else { return };
        enter_routine(context, &Cell::new("finalize"), move |vm, _| {
            set_result(vm, context, &vm.call_method(&instance, intern!("finalize"), &[])?)
        });
    });
}

unsafe extern "C" fn collate(
    data: *mut c_void,
    m: c_int,
    left: *const c_void,
    n: c_int,
    right: *const c_void,
) -> c_int {
    let compare = |vm: &Vm, collation: &Value| {
        let texts = [decode(vm, bytes_at(left, m.into()))?, decode(vm, bytes_at(right, n.into()))?];
        let order = vm.to_saturated_index(&vm.call(collation, &texts)?).catch(vm, &exc::TypeError)?;
        Ok(order.map_or(0, |order| order.signum() as c_int))
    };
    enter(data, compare).unwrap_or(0)
}

unsafe extern "C" fn authorize(
    data: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    schema: *const c_char,
    trigger: *const c_char,
) -> c_int {
    let ask = |vm: &Vm, authorizer: &Value| {
        let details = tuple![action, owned_text(first), owned_text(second), owned_text(schema), owned_text(trigger)];
        let verdict = vm.call(authorizer, &details)?;
        if verdict.as_int().is_some() { vm.to_integer(&verdict, "int") } else { Ok(ffi::SQLITE_DENY) }
    };
    enter(data, ask).unwrap_or(ffi::SQLITE_DENY)
}

unsafe extern "C" fn progress(data: *mut c_void) -> c_int {
    if data.is_null() {
        without_gil(|| ());
        return is_interrupted().into();
    }
    enter(data, |vm, handler| vm.truth(&vm.call(handler, &[])?)).unwrap_or(true).into()
}

unsafe extern "C" fn trace(_: c_uint, data: *mut c_void, statement: *mut c_void, sql: *mut c_void) -> c_int {
    let expanded = ffi::sqlite3_expanded_sql(statement.cast());
    if expanded.is_null() {
        let message = "Expanded SQL string exceeds the maximum string length";
        let _ = enter(data, |vm, _| crate::errors::Kind::DataError.raise::<()>(vm, message));
    }
    let text = CStr::from_ptr(if expanded.is_null() { sql.cast() } else { expanded });
    let _ = enter(data, |vm, tracer| vm.call_one(tracer, &text.to_string_lossy().try_into_value(vm)?));
    ffi::sqlite3_free(expanded.cast());
    0
}

impl Database {
    /// Has `install` point SQLite at the field for `key`, or at nothing, and fills the field if that succeeds.
    fn register(&self, key: String, callable: Option<&Value>, install: impl FnOnce(*mut c_void) -> c_int) -> c_int {
        let _lock = self.lock();
        let Some(callable) = callable else {
            let (code, field) = (install(null_mut()), self.callbacks.borrow().get(&key).cloned());
            if let (ffi::SQLITE_OK, Some(field)) = (code, field) {
                field.set(Value::none());
            }
            return code;
        };
        let field = self.callbacks.borrow_mut().entry(key).or_default().clone();
        let code = install(Rc::as_ptr(&field).cast_mut().cast());
        if code == ffi::SQLITE_OK {
            field.set(callable.clone());
        }
        code
    }

    pub fn define(&self, name: &CStr, arity: i32, routine: Routine, callable: Option<&Value>) -> c_int {
        let key = format!("function {arity} {:?}", name.to_bytes().to_ascii_lowercase());
        let (raw, name, utf8) = (self.raw, name.as_ptr(), ffi::SQLITE_UTF8);
        // SAFETY: the field outlives the handle, and the entry points match their roles.
        self.register(key, callable, |data| unsafe {
            let (step, last) = (Some(step as _), Some(finalize as _));
            match routine {
                _ if data.is_null() => {
                    ffi::sqlite3_create_function_v2(raw, name, arity, utf8, data, None, None, None, None)
                }
                Routine::Scalar { is_deterministic } => {
                    let flags = utf8 | if is_deterministic { ffi::SQLITE_DETERMINISTIC } else { 0 };
                    ffi::sqlite3_create_function_v2(raw, name, arity, flags, data, Some(scalar), None, None, None)
                }
                Routine::Aggregate => {
                    ffi::sqlite3_create_function_v2(raw, name, arity, utf8, data, None, step, last, None)
                }
                Routine::Window => {
                    let (value, inverse) = (Some(current_value as _), Some(inverse as _));
                    ffi::sqlite3_create_window_function(raw, name, arity, utf8, data, step, last, value, inverse, None)
                }
            }
        })
    }

    pub fn define_collation(&self, vm: &Vm, name: &CStr, callable: Option<&Value>) -> PyResult<()> {
        let (_lock, key) = (self.lock(), format!("collation {:?}", name.to_bytes().to_ascii_lowercase()));
        // SAFETY: the field outlives the handle.
        let code = self.register(key, callable, |data| unsafe {
            let compare = callable.and(Some(collate as _));
            ffi::sqlite3_create_collation_v2(self.raw, name.as_ptr(), ffi::SQLITE_UTF8, data, compare, None)
        });
        self.check(vm, code).map(drop)
    }

    pub fn set_hook(&self, hook: Hook, callable: Option<&Value>) {
        let key = match hook {
            Hook::Authorizer => "authorizer",
            Hook::Progress(_) => "progress",
            Hook::Trace => "trace",
        };
        // SAFETY: the field outlives the handle.
        self.register(key.to_owned(), callable, |data| unsafe {
            match hook {
                Hook::Authorizer => ffi::sqlite3_set_authorizer(self.raw, callable.and(Some(authorize as _)), data),
                Hook::Trace => ffi::sqlite3_trace_v2(
                    self.raw,
                    ffi::SQLITE_TRACE_STMT as c_uint,
                    callable.and(Some(trace as _)),
                    data,
                ),
                Hook::Progress(interval) => {
                    let interval = if data.is_null() { INSTRUCTIONS_BETWEEN_YIELDS } else { interval };
                    ffi::sqlite3_progress_handler(self.raw, interval, Some(progress), data);
                    ffi::SQLITE_OK
                }
            }
        });
    }
}

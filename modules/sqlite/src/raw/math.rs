//! SQL's `sqrt`, `ln` and the like, for a build whose SQLite lacks them.
//!
//! `libsqlite3-sys` compiles them in only on an environment variable. `.cargo/config.toml` sets it, but Cargo does not
//! read that file for `cargo install --git`, or for a program that embeds Scoria.

use std::ffi::{CStr, CString, c_int};

use libsqlite3_sys::{self as ffi, sqlite3_context as Context, sqlite3_value as Argument};

// Rust's own versions of these three are less accurate.
unsafe extern "C" {
    safe fn acosh(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
}

/// SQLite turns a result of NaN into NULL.
#[derive(Clone, Copy)]
enum Formula {
    Constant(f64),
    /// It leaves an integer as it is.
    Rounding(fn(f64) -> f64),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    /// To base 10, or to the base that is given first.
    Logarithm,
}
use Formula::*;

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

#[rustfmt::skip]
static FUNCTIONS: [(&CStr, Formula); 29] = [
    (c"ceil", Rounding(f64::ceil)), (c"ceiling", Rounding(f64::ceil)),
    (c"floor", Rounding(f64::floor)), (c"trunc", Rounding(f64::trunc)),
    (c"ln", Unary(|x| positive(x).ln())), (c"log", Logarithm),
    (c"log10", Unary(|x| positive(x).log10())), (c"log2", Unary(|x| positive(x).log2())),
    (c"exp", Unary(f64::exp)), (c"sqrt", Unary(f64::sqrt)),
    (c"pow", Binary(f64::powf)), (c"power", Binary(f64::powf)), (c"mod", Binary(|x, y| x % y)),
    (c"cos", Unary(f64::cos)), (c"sin", Unary(f64::sin)), (c"tan", Unary(f64::tan)),
    (c"acos", Unary(f64::acos)), (c"asin", Unary(f64::asin)), (c"atan", Unary(f64::atan)), (c"atan2", Binary(f64::atan2)),
    (c"cosh", Unary(f64::cosh)), (c"sinh", Unary(f64::sinh)), (c"tanh", Unary(f64::tanh)),
    (c"acosh", Unary(|x| acosh(x))), (c"asinh", Unary(|x| asinh(x))), (c"atanh", Unary(|x| atanh(x))),
    (c"degrees", Unary(f64::to_degrees)), (c"radians", Unary(f64::to_radians)), (c"pi", Constant(std::f64::consts::PI)),
];

unsafe extern "C" fn evaluate(context: *mut Context, count: c_int, values: *mut *mut Argument) {
    let (name, formula) = FUNCTIONS[ffi::sqlite3_user_data(context).addr()];
    let kind = |index| ffi::sqlite3_value_numeric_type(*values.add(index));
    let is_number = |index| matches!(kind(index), ffi::SQLITE_INTEGER | ffi::SQLITE_FLOAT);
    let real = |index| ffi::sqlite3_value_double(*values.add(index));
    let result = match (formula, count) {
        (Constant(value), 0) => value,
        (Rounding(_), 1) if kind(0) == ffi::SQLITE_INTEGER => return ffi::sqlite3_result_value(context, *values),
        (Rounding(_) | Unary(_), 1) | (Logarithm, 1 | 2) if !is_number(0) => f64::NAN,
        (Binary(_), 2) if !is_number(0) || !is_number(1) => f64::NAN,
        (Rounding(apply) | Unary(apply), 1) => apply(real(0)),
        (Binary(apply), 2) => apply(real(0), real(1)),
        (Logarithm, 1) => positive(real(0)).log10(),
        (Logarithm, 2) => positive(real(1)).ln() / positive(real(0).ln()),
        _ => {
            let message = CString::new(format!("wrong number of arguments to function {}()", name.to_string_lossy()));
            return ffi::sqlite3_result_error(context, message.unwrap_or_default().as_ptr(), -1);
        }
    };
    ffi::sqlite3_result_double(context, result);
}

/// Each takes any number of arguments, so that a program's own function of that name is always preferred.
///
/// # Safety
/// `database` is open.
pub unsafe fn define_if_missing(database: *mut ffi::sqlite3) {
    const FLAGS: c_int = ffi::SQLITE_UTF8 | ffi::SQLITE_DETERMINISTIC | ffi::SQLITE_INNOCUOUS;
    if ffi::sqlite3_compileoption_used(c"ENABLE_MATH_FUNCTIONS".as_ptr()) == 0 {
        for (row, (name, _)) in FUNCTIONS.iter().enumerate() {
            let row = std::ptr::without_provenance_mut(row);
            ffi::sqlite3_create_function_v2(database, name.as_ptr(), -1, FLAGS, row, Some(evaluate), None, None, None);
        }
    }
}

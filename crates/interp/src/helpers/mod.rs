//! The operations that have no instruction of their own. Both tiers call them in the same way, so the JIT
//! compiles every opcode without knowing these.

pub mod awaiting;
pub mod building;
pub mod exceptions;
pub mod functions;
pub mod matching;
pub mod names;

use scoria_object::prelude::*;

use crate::activation::Running;
use crate::code::{Instruction, NO_REGISTER};

pub struct Helper {
    pub name: &'static str,
    /// Takes the running function, and the borrowed operands with their number. Compiled code calls it directly.
    pub run: unsafe extern "C" fn(&Vm, &Function, *const Value, usize) -> PyResult,
}

/// Declares helpers, each as `NAME(vm, function, [operands]) { body }`. The body gives a `PyResult` of anything
/// that converts to a value.
macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident($vm:ident, $function:pat_param, $operands:pat_param) $body:block)*) => {$(
        $(#[$doc])*
        pub static $name: super::Helper = super::Helper {
            name: stringify!($name),
            run: {
                unsafe extern "C" fn run($vm: &Vm, $function: &Function, first: *const Value, count: usize) -> PyResult {
                    // SAFETY: the caller passes that many values, and keeps them alive.
                    let operands = unsafe { std::slice::from_raw_parts(first, count) };
                    #[allow(irrefutable_let_patterns)]
                    let $operands = operands else { return Err(super::malformed($vm)) };
                    #[allow(clippy::redundant_closure_call)]
                    let result: PyResult<_> = (|| $body)();
                    result.map(IntoValue::into_value)
                }
                run
            },
        };
    )*};
}

use helpers;

#[cold]
fn malformed(vm: &Vm) -> Raised {
    vm.error(&exc::SystemError, "an instruction was given the wrong kind of operand")
}

/// An operand whose class the compiler guarantees. Bytecode made by hand may not.
#[inline]
fn operand<'a, T: Class>(vm: &Vm, value: &'a Value) -> PyResult<&'a T> {
    value.downcast().ok_or_else(|| malformed(vm))
}

/// An operand that is an instruction's argument.
fn argument(value: &Value) -> u32 {
    value.as_small_int().unwrap_or_default() as u32
}

#[inline(never)]
pub(crate) unsafe fn call(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let operands = instruction.operands();
    operands.first().inspect(|first| instruction.note_type_of(&frame.borrow_operand(first)));
    let result = frame.with_operands(operands, |values| {
        (instruction.helper().run)(vm, frame.function(), values.as_ptr(), values.len())
    })?;
    frame.release_operands(operands);
    if instruction.a != NO_REGISTER {
        frame.set(instruction.a, result);
    }
    Ok(())
}

//! The exceptional conditions, as bits and as exception classes.

use std::cell::OnceCell;

use scoria_object::new_exception_class;
use scoria_object::prelude::*;

/// The signals in order of precedence, each with its bases beyond the common one, and then the kinds of invalid operation.
const CONDITIONS: [(&str, &[usize], Option<&Type>); 13] = [
    ("InvalidOperation", &[], None),
    ("FloatOperation", &[], Some(&exc::TypeError)),
    ("DivisionByZero", &[], Some(&exc::ZeroDivisionError)),
    ("Overflow", &[6, 7], None),
    ("Underflow", &[6, 7, 5], None),
    ("Subnormal", &[], None),
    ("Inexact", &[], None),
    ("Rounded", &[], None),
    ("Clamped", &[], None),
    ("ConversionSyntax", &[0], None),
    ("DivisionImpossible", &[0], None),
    ("DivisionUndefined", &[0], Some(&exc::ZeroDivisionError)),
    ("InvalidContext", &[0], None),
];
const SIGNAL_COUNT: usize = 9;

pub const INVALID_OPERATION: u32 = 1 << 0;
pub const FLOAT_OPERATION: u32 = 1 << 1;
pub const DIVISION_BY_ZERO: u32 = 1 << 2;
pub const OVERFLOW: u32 = 1 << 3;
pub const UNDERFLOW: u32 = 1 << 4;
pub const INEXACT: u32 = 1 << 6;
pub const ROUNDED: u32 = 1 << 7;
pub const CLAMPED: u32 = 1 << 8;
pub const CONVERSION_SYNTAX: u32 = 1 << 9;
pub const DIVISION_IMPOSSIBLE: u32 = 1 << 10;
pub const DIVISION_UNDEFINED: u32 = 1 << 11;
pub const OUT_OF_MEMORY: u32 = 1 << 13;

/// The class of each condition, and then their common base.
static CLASSES: Global<OnceCell<Vec<Ref<Type>>>> = Global::new(OnceCell::new());

fn classes() -> &'static [Ref<Type>] {
    CLASSES.get().expect("the module has been imported")
}

pub fn add_to(vm: &Vm, module: &Module) -> PyResult<()> {
    let common = new_exception_class(vm, "decimal.DecimalException", &[&exc::ArithmeticError])?;
    let mut made = vec![common.clone(); CONDITIONS.len() + 1];
    // Those with no other condition among their bases come first.
    for derived in [false, true] {
        for (index, &(name, conditions, builtin)) in
            CONDITIONS.iter().enumerate().filter(|(_, condition)| condition.1.is_empty() != derived)
        {
            let bases: Vec<&Type> = conditions
                .iter()
                .map(|&base| &*made[base])
                .chain((!derived).then_some(&*common))
                .chain(builtin)
                .collect();
            made[index] = new_exception_class(vm, &format!("decimal.{name}"), &bases)?;
        }
    }
    CLASSES.get_or_init(|| made).iter().for_each(|class| module.add_class(class));
    module.add("_signals", Tuple::from_vec(list((1 << SIGNAL_COUNT) - 1)));
    Ok(())
}

/// The conditions as flags, where every kind of invalid operation is the same.
#[inline]
pub fn as_flags(conditions: u32) -> u32 {
    conditions & ((1 << SIGNAL_COUNT) - 1) | u32::from(conditions >> SIGNAL_COUNT != 0)
}

pub fn list(bits: u32) -> Vec<Value> {
    (0..CONDITIONS.len()).filter(|index| bits >> index & 1 == 1).map(|index| classes()[index].to_value()).collect()
}

pub fn describe(bits: u32) -> String {
    let mut names: Vec<_> =
        (0..SIGNAL_COUNT).filter(|index| bits >> index & 1 == 1).map(|index| CONDITIONS[index].0).collect();
    // The order is alphabetical, with two exceptions.
    names.sort_by_key(|&name| match name {
        "InvalidOperation" => "D",
        "Inexact" => "E",
        _ => name,
    });
    format!("[{}]", names.join(", "))
}

#[cold]
pub fn raise(vm: &Vm, conditions: u32, traps: u32) -> Raised {
    let trapped = as_flags(conditions) & traps;
    let kinds = if traps & INVALID_OPERATION != 0 { conditions >> SIGNAL_COUNT << SIGNAL_COUNT } else { 0 };
    vm.error_with(&classes()[trapped.trailing_zeros() as usize], &[list(conditions & trapped | kinds).into_value()])
}

/// The bits for a list of signals, or for a mapping from every signal to a truth.
pub fn to_bits(vm: &Vm, signals: &Value) -> PyResult<u32> {
    if let Some(listed) = signals.downcast::<List>() {
        return listed.iter().try_fold(0, |bits, signal| Ok(bits | to_bit(vm, &signal)?));
    }
    if vm.lookup_attr(signals, intern!("keys"))?.is_none() {
        return raise!(vm, TypeError, "argument must be a signal dict");
    }
    if vm.len(signals)? != SIGNAL_COUNT {
        return raise!(vm, KeyError, "invalid signal dict");
    }
    (0..SIGNAL_COUNT).try_fold(0, |bits, index| {
        Ok(bits | u32::from(vm.truth(&vm.get_item(signals, classes()[index].value())?)?) << index)
    })
}

pub fn to_bit(vm: &Vm, signal: &Value) -> PyResult<u32> {
    match classes()[..SIGNAL_COUNT].iter().position(|class| signal.is(class.value())) {
        Some(index) => Ok(1 << index),
        None => raise!(vm, KeyError, "valid values for signals are: {}", describe(u32::MAX)),
    }
}

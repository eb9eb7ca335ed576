//! The operations that run no Python code. Those that can fail answer zero or NaN, and leave the error to the interpreter.

use scoria_interp::activation::EMPTY;
use scoria_interp::run::{arithmetic, items};
use scoria_object::prelude::*;
use scoria_object::types::attributes::Attributes;
use scoria_object::{CellObject, Set};

use super::operations::Operand;

pub extern "C" fn on_small_ints(op: BinaryOp, left: i64, right: i64) -> u64 {
    arithmetic::on_small_ints(op, left >> 1, right >> 1).filter(|word| word & 1 != 0).unwrap_or(0)
}

pub extern "C" fn on_floats(op: BinaryOp, left: f64, right: f64) -> f64 {
    arithmetic::on_floats(op, left, right).unwrap_or(f64::NAN)
}

macro_rules! math_functions {
    ($($name:ident = $method:ident),*) => {$(
        pub extern "C" fn $name(float: f64) -> f64 {
            Some(float.$method()).filter(|result| result.is_finite()).unwrap_or(f64::NAN)
        }
    )*};
}

math_functions!(sin = sin, cos = cos, exp = exp, log = ln);

pub extern "C" fn box_float(float: f64) -> Value {
    Value::float(float)
}

pub extern "C" fn is_same(left: Operand<'_>, right: Operand<'_>) -> u64 {
    left.is(&right).into()
}

/// `isinstance`, for classes whose metaclasses do not customize it. Empty if `__class__` must be asked.
pub unsafe extern "C" fn is_instance(value: Operand<'_>, classes: *const &Type, count: usize) -> Option<Value> {
    let answer = std::slice::from_raw_parts(classes, count).iter().any(|class| value.class().is_subtype_of(class));
    (answer || value.class().reports_own_class()).then(|| Value::bool(answer))
}

pub extern "C" fn compare_strings(op: CompareOp, left: &Str, right: &Str) -> u64 {
    u64::from(if op.is_equality() {
        (left == right) == (op == CompareOp::Eq)
    } else {
        op.holds(left.text().cmp(&right.text()))
    })
}

/// The position is in range.
pub extern "C" fn character_at(string: &Str, position: usize) -> Ref<Str> {
    Str::from_char(string.text().try_get(position).unwrap_or_default())
}

/// Drops a `MemoryError`, which the interpreter will meet again.
fn or_zero(vm: &Vm, result: PyResult<u64>) -> u64 {
    result.inspect_err(|_| vm.clear_error()).unwrap_or(0)
}

pub extern "C" fn concatenate(vm: &Vm, left: &Str, right: &Str) -> u64 {
    or_zero(vm, Str::concat(vm, [left, right].into_iter()).map(|string| Value::from(string).into_word()))
}

/// Takes over `left`, unless it fails.
pub extern "C" fn append_str(vm: &Vm, left: Ref<Str>, right: &Str) -> u64 {
    let mut left = std::mem::ManuallyDrop::new(left);
    or_zero(vm, Str::append(vm, &mut left, right).map(|()| left.address() as u64))
}

/// Makes room for one more item, and returns the buffer.
pub extern "C" fn grow_list(vm: &Vm, list: &List) -> u64 {
    or_zero(vm, list.reserve(vm, 1).map(|()| list.with_items(|items| items.as_ptr() as u64)))
}

pub extern "C" fn pop_list(list: &List) -> Option<Value> {
    list.pop()
}

pub unsafe extern "C" fn new_tuple(items: *const Value, count: usize) -> Ref<Tuple> {
    Tuple::from_exact_iter(count, (0..count).map(|index| items.add(index).read()))
}

pub unsafe extern "C" fn new_list(items: *const Value, count: usize) -> Ref<List> {
    List::from_exact_iter(count, (0..count).map(|index| items.add(index).read()))
}

pub extern "C" fn new_method(function: Operand<'_>, receiver: Operand<'_>) -> Ref<scoria_object::Method> {
    scoria_object::Method::new(function.to_value(), receiver.to_value())
}

pub extern "C" fn new_dict() -> Ref<Dict> {
    Dict::new()
}

pub extern "C" fn new_cell(contents: Value) -> Ref<CellObject> {
    CellObject::new(Some(contents).filter(|contents| contents.word() != EMPTY))
}

/// The attribute in the dict of an instance whose type manages that, uncounted, or else `default`.
pub unsafe extern "C" fn attribute_in_dict(instance: &Object, name: &Str, default: u64) -> u64 {
    Attributes::of(instance).dict_entry(name).map_or(default, |entry| entry.peek_value().word())
}

/// The value for a key, uncounted, or else `default`.
pub unsafe extern "C" fn dict_value(dict: &Dict, key: Operand<'_>, default: u64) -> u64 {
    dict.plain_entry(&key).map_or(0, |entry| entry.map_or(default, |entry| entry.peek_value().word()))
}

/// Returns the old value for compiled code to release, or an immediate if there was none.
pub extern "C" fn replace_dict_value(dict: &Dict, key: Operand<'_>, value: Operand<'_>) -> Option<Value> {
    dict.plainly_replace(&key, &value).map(|old| old.unwrap_or_else(|| Value::int(0)))
}

pub extern "C" fn dict_contains(dict: &Dict, key: Operand<'_>) -> Option<Value> {
    dict.plain_entry(&key).map(|entry| Value::bool(entry.is_some()))
}

/// A frozen set starts with the same fields.
pub extern "C" fn set_contains(set: &Set, key: Operand<'_>) -> Option<Value> {
    set.plainly_contains(&key).map(Value::bool)
}

pub extern "C" fn contains(container: Operand<'_>, item: Operand<'_>) -> Option<Value> {
    items::plainly_contains(&container, &item).map(Value::bool)
}

/// `id(value)`, unless that must be audited.
pub extern "C" fn id(value: Operand<'_>) -> Option<Value> {
    let id = Some(value.id() as i64).filter(|id| (0..=scoria_object::value::SMALL_INT_MAX).contains(id));
    id.filter(|_| scoria_object::HOOKS.audit.try_get().is_none()).map(Value::int)
}

//! The generic operations, in the form that compiled code calls. Operands are borrowed unless they are a `Value`.

use scoria_interp::activation::EMPTY;
use scoria_interp::cache;
use scoria_interp::code::{Instruction, Op};
use scoria_interp::generator::{self, Generator, Step};
use scoria_interp::run::{arithmetic, calls, items, loops};
use scoria_object::native::PropertyDef;
use scoria_object::prelude::*;

pub(super) type Operand<'a> = Borrowed<'a>;

fn nothing(result: PyResult<()>) -> PyResult {
    result.map(|()| Value::none())
}

unsafe fn empty() -> Value {
    Value::from_word(EMPTY)
}

pub extern "C" fn binary(vm: &Vm, instruction: &Instruction, left: Operand<'_>, right: Operand<'_>) -> PyResult {
    let ints = left.as_small_int().zip(right.as_small_int());
    match ints.and_then(|(left, right)| arithmetic::on_small_ints(instruction.binary_op(), left, right)) {
        // SAFETY: the word is an immediate.
        Some(word) => Ok(unsafe { Value::from_word(word) }),
        None => arithmetic::generic(vm, instruction, &left, &right),
    }
}

pub extern "C" fn unary(vm: &Vm, instruction: &Instruction, operand: Operand<'_>) -> PyResult {
    if instruction.op.get() == Op::Negate { vm.negative(&operand) } else { vm.invert(&operand) }
}

pub extern "C" fn compare(vm: &Vm, instruction: &Instruction, left: Operand<'_>, right: Operand<'_>) -> PyResult {
    if instruction.op.get() == Op::Compare && !instruction.has(Instruction::TO_BOOL) {
        return vm.compare(&left, &right, instruction.compare_op());
    }
    vm.compare_bool(&left, &right, instruction.compare_op()).map(Value::bool)
}

pub extern "C" fn truth(vm: &Vm, _: &Instruction, value: Operand<'_>) -> PyResult {
    vm.truth(&value).map(Value::bool)
}

pub extern "C" fn contains(vm: &Vm, _: &Instruction, container: Operand<'_>, item: Operand<'_>) -> PyResult {
    vm.contains(&container, &item).map(Value::bool)
}

pub extern "C" fn get_item(vm: &Vm, _: &Instruction, container: Operand<'_>, key: Operand<'_>) -> PyResult {
    vm.get_item(&container, &key)
}

pub extern "C" fn character_at(_: &Vm, string: &Str, index: usize) -> PyResult {
    Ok(Str::from_char(string.text().get(index)).into())
}

pub extern "C" fn dict_item(vm: &Vm, dict: &Dict, key: Operand<'_>) -> PyResult {
    dict.get(vm, &key)?.ok_or_else(|| vm.key_error(&key))
}

pub extern "C" fn set_item(
    vm: &Vm,
    _: &Instruction,
    container: Operand<'_>,
    key: Operand<'_>,
    value: Operand<'_>,
) -> PyResult {
    nothing(match container.downcast_exact::<Dict>() {
        Some(dict) => dict.set(vm, &key, value.to_value()),
        None => vm.set_item(&container, &key, &value),
    })
}

pub unsafe extern "C" fn load_attribute(vm: &Vm, instruction: &Instruction, object: Operand<'_>) -> PyResult {
    cache::load_attribute(vm, instruction.attribute_site(), &object)
}

/// Returns the callable, and writes its first argument or `EMPTY`.
unsafe fn with_first(loaded: PyResult<(Value, Option<Value>)>, first: *mut Value) -> PyResult {
    let (callable, receiver) = loaded?;
    first.write(receiver.unwrap_or_else(|| empty()));
    Ok(callable)
}

pub unsafe extern "C" fn load_method(
    vm: &Vm,
    instruction: &Instruction,
    object: Operand<'_>,
    first: *mut Value,
) -> PyResult {
    with_first(cache::load_method(vm, instruction.attribute_site(), &object), first)
}

pub unsafe extern "C" fn load_super_attribute(
    vm: &Vm,
    instruction: &Instruction,
    operands: *mut [Value; 3],
) -> PyResult {
    with_first(cache::load_super_attribute(vm, instruction, (*operands).each_ref()), operands.cast())
}

pub unsafe extern "C" fn store_attribute(
    vm: &Vm,
    instruction: &Instruction,
    object: Operand<'_>,
    value: Operand<'_>,
) -> PyResult {
    nothing(cache::store_attribute(vm, instruction.attribute_site(), &object, value.to_value()))
}

pub extern "C" fn call_getter(vm: &Vm, definition: &PropertyDef, object: Operand<'_>) -> PyResult {
    (definition.get)(vm, &object)
}

pub extern "C" fn load_name(vm: &Vm, function: &Function, namespace: Option<Operand<'_>>, name: &Str) -> PyResult {
    match namespace {
        Some(namespace) => cache::load_name(vm, function, &namespace, name),
        None => cache::load_global(vm, function, name),
    }
}

pub extern "C" fn store_name(
    vm: &Vm,
    function: &Function,
    namespace: Option<Operand<'_>>,
    name: &Str,
    value: Operand<'_>,
) -> PyResult {
    nothing(cache::store_name(vm, function, namespace.as_deref(), name, value.to_value()))
}

/// `count` includes the keywords' values.
pub unsafe extern "C" fn call(
    vm: &Vm,
    callee: Operand<'_>,
    values: *const Value,
    count: usize,
    names: Option<&Tuple>,
) -> PyResult {
    vm.call_with(&callee, Args::from_raw(values, count - names.map_or(0, |names| names.len()), names))
}

/// As [`call`], where the first value may be `EMPTY`.
pub unsafe extern "C" fn call_method(
    vm: &Vm,
    callee: Operand<'_>,
    values: *const Value,
    count: usize,
    names: Option<&Tuple>,
) -> PyResult {
    let rest = Args::from_raw(values.add(1), count - 1 - names.map_or(0, |names| names.len()), names);
    if (*values).word() == EMPTY { vm.call_with(&callee, rest) } else { vm.call_with_receiver(&callee, &*values, rest) }
}

/// As [`call`], for a class whose metaclass leaves calls to `type`.
pub unsafe extern "C" fn construct(
    vm: &Vm,
    class: &Type,
    values: *const Value,
    count: usize,
    names: Option<&Tuple>,
) -> PyResult {
    vm.check_stack(" while calling a Python object")?;
    scoria_object::protocol::call_type(
        vm,
        class,
        Args::from_raw(values, count - names.map_or(0, |names| names.len()), names),
    )
}

pub extern "C" fn reject_init_result(vm: &Vm, result: Value) -> PyResult {
    nothing(calls::check_init_result(vm, &result))
}

pub unsafe extern "C" fn unpack(vm: &Vm, iterable: Operand<'_>, count: usize, out: *mut Value) -> PyResult {
    items::exact_items(vm, &iterable, count)?
        .into_iter()
        .enumerate()
        .for_each(|(index, item)| out.add(index).write(item));
    Ok(Value::none())
}

pub extern "C" fn get_iter(vm: &Vm, _: &Instruction, iterable: Operand<'_>) -> PyResult {
    vm.iter(&iterable)
}

/// The next item, or `EMPTY`.
pub unsafe extern "C" fn next(vm: &Vm, iterator: Operand<'_>) -> PyResult {
    let item = match iterator
        .downcast_exact::<Generator>()
        .map(|generator| generator.core.send(vm, Value::none()))
        .transpose()?
    {
        Some(Step::Yielded(item)) => Some(item),
        Some(Step::Returned(_)) => None,
        None => vm.next(&iterator)?,
    };
    Ok(item.unwrap_or_else(|| empty()))
}

pub unsafe extern "C" fn next_pair(vm: &Vm, iterator: Operand<'_>, second: *mut Value) -> PyResult {
    let Some((first, other)) = loops::next_pair(vm, &iterator)? else { return Ok(empty()) };
    second.write(other);
    Ok(first)
}

pub unsafe extern "C" fn split_pair(vm: &Vm, pair: Operand<'_>, second: *mut Value) -> PyResult {
    let (first, other) = loops::split_pair(vm, &pair)?;
    second.write(other);
    Ok(first)
}

pub extern "C" fn send(vm: &Vm, receiver: Operand<'_>, value: Operand<'_>, has_finished: &mut u64) -> PyResult {
    let step = generator::send_to(vm, &receiver, value.to_value())?;
    *has_finished = matches!(step, Step::Returned(_)).into();
    let (Step::Yielded(value) | Step::Returned(value)) = step;
    Ok(value)
}

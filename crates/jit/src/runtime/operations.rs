//! The generic operations, in the form that compiled code calls. Operands are borrowed unless they are a `Value`.

use scoria_interp::activation::EMPTY;
use scoria_interp::cache;
use scoria_interp::code::{Instruction, Op};
use scoria_interp::generator::{self, Generator, Step};
use scoria_interp::helpers::Helper;
use scoria_interp::run::{arithmetic, calls, items, loops};
use scoria_object::native::PropertyDef;
use scoria_object::prelude::*;
use scoria_object::{CellObject, FrozenSet, Set};

type Operand<'a> = Borrowed<'a>;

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
    let is_builtin_set = container.is_exactly::<Set>() || container.is_exactly::<FrozenSet>();
    let found = match (container.downcast_exact::<Dict>(), container.as_set()) {
        (Some(dict), _) => dict.contains(vm, &item),
        // A set as the item would have to be looked up as a frozen one.
        (_, Some(set)) if is_builtin_set && (item.is_immediate() || item.is_exactly::<Str>()) => {
            set.contains(vm, &item)
        }
        _ => vm.contains(&container, &item),
    };
    found.map(Value::bool)
}

pub extern "C" fn get_item(vm: &Vm, _: &Instruction, container: Operand<'_>, key: Operand<'_>) -> PyResult {
    vm.get_item(&container, &key)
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

/// The attribute in an instance's dict, uncounted, or zero.
pub extern "C" fn own_attribute(instance: &Object, name: &Str) -> u64 {
    instance.own_attribute(name).map_or(0, |value| value.word())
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

pub extern "C" fn reject_init_result(vm: &Vm, result: Value) -> PyResult {
    nothing(calls::check_init_result(vm, &result))
}

pub unsafe extern "C" fn helper(
    vm: &Vm,
    helper: &Helper,
    function: &Function,
    operands: *const Value,
    count: usize,
) -> PyResult {
    (helper.run)(vm, function, std::slice::from_raw_parts(operands, count))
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

// The rest run no Python code. Those that can fail answer zero or NaN, and leave the error to the interpreter.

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

pub extern "C" fn type_of(value: Operand<'_>) -> Value {
    value.class().to_value()
}

pub extern "C" fn compare_strings(op: CompareOp, left: &Str, right: &Str) -> u64 {
    u64::from(if op.is_equality() {
        (left == right) == (op == CompareOp::Eq)
    } else {
        op.holds(left.text().cmp(&right.text()))
    })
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

pub extern "C" fn new_dict() -> Ref<Dict> {
    Dict::new()
}

pub extern "C" fn new_cell(contents: Value) -> Ref<CellObject> {
    CellObject::new(Some(contents).filter(|contents| contents.word() != EMPTY))
}

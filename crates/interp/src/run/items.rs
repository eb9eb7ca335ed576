//! Subscripts, membership, and building and unpacking sequences.

use scoria_object::builtin::array::Array;
use scoria_object::prelude::*;
use scoria_object::{FrozenSet, Set};
use smallvec::SmallVec;

use super::{Flow, calls};
use crate::activation::Running;
use crate::code::{Instruction, own, seen};

/// Records the kind of a subscript's container and key. Anything but an int key counts as `FLOAT`.
#[inline(always)]
fn note_subscript(instruction: &Instruction, container: &Value, key: &Value) {
    instruction.note(match key.as_small_int() {
        Some(0..) => seen::INT,
        Some(_) => seen::INT | seen::WIDE,
        None => seen::FLOAT,
    });
    if container.is_exactly::<List>() {
        instruction.note(seen::LIST);
    } else if container.is_exactly::<Tuple>() {
        instruction.note(seen::TUPLE);
    } else {
        instruction.note_type_of(container);
    }
}

#[inline(never)]
pub unsafe fn get_item(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let (container, key) = (frame.get(instruction.b), frame.second(instruction));
    note_subscript(instruction, &container, &key);
    let method = || container.class().lookup(intern!("__getitem__"))?.into_ref::<Function>().ok();
    if let Some(method) = container.class().is_heap_type().then(method).flatten() {
        return calls::call_for_operands(vm, frame, instruction, &method, std::slice::from_ref(&key));
    }
    let item = match container.downcast_exact::<Dict>() {
        Some(dict) if let Some(Some(entry)) = dict.plain_entry(&key) => Ok(entry.value()),
        Some(dict) => {
            instruction.note(seen::IRREGULAR);
            dict.get(vm, &key).and_then(|found| found.ok_or_else(|| vm.key_error(&key)))
        }
        None if let Some(float) =
            key.as_small_int().and_then(|index| container.downcast_exact::<Array>()?.double_at(index as usize)) =>
        {
            Ok(Value::float(float))
        }
        None => {
            let is_wide = container.downcast_exact::<Str>().is_some_and(|string| !string.is_ascii());
            instruction.note(if is_wide { seen::IRREGULAR } else { 0 });
            vm.get_item(&container, &key)
        }
    };
    let Ok(item) = item else { return Flow::Raised };
    frame.release_both(instruction);
    frame.set(instruction.a, item);
    frame.go_to(instruction.next());
    Flow::Resume
}

#[inline(never)]
pub unsafe fn set_item(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (container, key) = (frame.get(instruction.b), frame.second(instruction));
    note_subscript(instruction, &container, &key);
    let value = frame.acquire(instruction, instruction.a, own::A);
    match container.downcast_exact::<Dict>() {
        Some(dict) if let Some(old) = dict.plainly_replace(&key, &value) => {
            old.into_iter().for_each(|old| frame.release(old))
        }
        Some(dict) => {
            instruction.note(seen::IRREGULAR);
            dict.set(vm, &key, value)?;
        }
        None => vm.set_item(&container, &key, &value)?,
    }
    frame.release_both(instruction);
    Ok(())
}

/// `item in container`, or `None` if finding out takes a call, or so long that Ctrl-C must be heard.
#[inline(always)]
pub fn plainly_contains(container: &Value, item: &Value) -> Option<bool> {
    const MAX_SEARCHED: usize = 64;
    let search = |items: &[Value]| match items
        .iter()
        .take(MAX_SEARCHED)
        .map(|other| other.plainly_equals(item))
        .find(|equal| *equal != Some(false))
    {
        Some(answer) => answer,
        None => (items.len() <= MAX_SEARCHED).then_some(false),
    };
    if let Some(dict) = container.downcast_exact::<Dict>() {
        dict.plain_entry(item).map(|entry| entry.is_some())
    } else if container.is_exactly::<FrozenSet>() || container.is_exactly::<Set>() {
        container.as_set()?.plainly_contains(item)
    } else if let Some(tuple) = container.downcast_exact::<Tuple>() {
        search(tuple)
    } else if let Some(string) = container.downcast_exact::<Str>() {
        let &[byte] = item.downcast_exact::<Str>()?.as_ascii()?.as_bytes() else { return None };
        Some(string.contains_char(byte.into()))
    } else {
        container.downcast_exact::<List>()?.with_items(search)
    }
}

#[inline(never)]
pub unsafe fn contains(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let container = frame.get(instruction.c.get());
    instruction.note_type_of(&container);
    let item = frame.get(instruction.b);
    let found = match plainly_contains(&container, &item) {
        Some(found) => found,
        None => {
            instruction.note(seen::IRREGULAR);
            vm.contains(&container, &item)?
        }
    };
    frame.release_both(instruction);
    frame.set(instruction.a, Value::bool(found == instruction.has(Instruction::SENSE)));
    Ok(())
}

#[inline(never)]
pub unsafe fn build_list(frame: Running, instruction: &Instruction) {
    let items = instruction.operands().iter().map(|operand| frame.acquire_operand(operand));
    frame.set(instruction.a, List::from_exact_iter(items.len(), items).into());
}

#[inline(always)]
pub unsafe fn list_append(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    match frame.get(instruction.b).downcast::<List>() {
        Some(list) => list.append(vm, frame.acquire(instruction, instruction.a, own::A)),
        None => raise!(vm, SystemError, "LIST_APPEND needs a list"),
    }
}

/// An iterator over what is being unpacked.
pub fn iterate_to_unpack(vm: &Vm, iterable: &Value) -> PyResult {
    if !iterable.is_iterable() {
        return raise!(vm, TypeError, "cannot unpack non-iterable {} object", iterable.type_name());
    }
    vm.iter(iterable)
}

/// Exactly `count` items, or the error of an assignment to that many targets.
pub fn exact_items(vm: &Vm, iterable: &Value, count: usize) -> PyResult<SmallVec<[Value; 8]>> {
    if let Some(list) = iterable.downcast_exact::<List>().filter(|list| list.len() == count) {
        return Ok(list.with_items(|items| items.iter().cloned().collect()));
    }
    if let Some(tuple) = iterable.downcast_exact::<Tuple>().filter(|tuple| tuple.len() == count) {
        return Ok(tuple.iter().cloned().collect());
    }
    let (iterator, mut items) = (iterate_to_unpack(vm, iterable)?, SmallVec::new());
    while items.len() < count {
        match vm.next(&iterator)? {
            Some(item) => items.push(item),
            None => {
                return raise!(vm, ValueError, "not enough values to unpack (expected {count}, got {})", items.len());
            }
        }
    }
    if vm.next(&iterator)?.is_none() {
        return Ok(items);
    }
    let is_sized = iterable.is_exactly::<List>() || iterable.is_exactly::<Tuple>() || iterable.is_exactly::<Dict>();
    let got = if is_sized { format!(", got {}", vm.len(iterable)?) } else { String::new() };
    raise!(vm, ValueError, "too many values to unpack (expected {count}{got})")
}

#[inline(never)]
pub unsafe fn unpack(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    const NEARBY: usize = 8;
    let (sequence, targets) = (frame.acquire(instruction, instruction.b, own::B), instruction.operands());
    if let Some(tuple) = sequence.downcast_exact::<Tuple>().filter(|tuple| tuple.len() == targets.len()) {
        instruction.note(seen::TUPLE);
        targets.iter().zip(tuple.iter()).for_each(|(target, item)| frame.set(target.register(), item.clone()));
    } else if let Some(list) =
        sequence.downcast_exact::<List>().filter(|list| list.len() == targets.len() && list.len() <= NEARBY)
    {
        instruction.note(seen::LIST);
        // Storing an item may run a finalizer that changes the list, so all are taken first.
        let mut items = [0; NEARBY];
        list.with_items(|own| items.iter_mut().zip(own).for_each(|(word, item)| *word = item.clone().into_word()));
        targets.iter().zip(items).for_each(|(target, word)| frame.set_word(target.register(), word));
    } else {
        instruction.note(if sequence.is_exactly::<List>() { seen::LIST } else { seen::OTHER });
        let items = exact_items(vm, &sequence, targets.len())?;
        targets.iter().zip(items).for_each(|(target, item)| frame.set(target.register(), item));
    }
    frame.release(sequence);
    Ok(())
}

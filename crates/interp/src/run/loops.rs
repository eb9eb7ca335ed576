//! `for` loops. See [`LoopMode`] for the state that they keep.

use scoria_object::Range;
use scoria_object::builtin::enumerate::Enumerate;
use scoria_object::builtin::iterators::{ListIterator, RangeIterator, TupleIterator};
use scoria_object::prelude::*;

use super::{Flow, items};
use crate::activation::Running;
use crate::code::{Instruction, LoopMode, NO_REGISTER, Op, Register, seen};
use crate::generator::{self, Generator};

/// Ranges and counts below this in size step without overflow.
pub const MAX_COUNTED: i64 = 1 << 60;

fn counted(value: &Value) -> Option<i64> {
    value.as_small_int().filter(|int| int.abs() < MAX_COUNTED)
}

/// Starts the loop of the `GetIter` at `start` in `mode`, unless it has run in another. One that has stays with
/// iterator objects, so that compiled code has one form to handle.
#[inline(always)]
unsafe fn try_start(frame: Running, start: &Instruction, mode: LoopMode, position: i64, bound: i64) -> bool {
    if start.seen.get() & LoopMode::SEEN_MASK & !mode.seen() != 0 && mode != LoopMode::Iterator {
        return false;
    }
    start.note(mode.seen());
    let words = [mode.word(), Value::int(position).into_word(), Value::int(bound).into_word()];
    frame.place(start.c.get()).cast::<[u64; 3]>().write(words);
    true
}

/// Starts a loop over `range(start, stop, step)`, and returns what the loop's own register is to hold.
unsafe fn try_start_range(
    frame: Running,
    instruction: &Instruction,
    [start, stop, step]: [&Value; 3],
) -> Option<Value> {
    let is_usable = counted(step)? != 0 && !instruction.has(Instruction::PAIRS);
    (is_usable && try_start(frame, instruction, LoopMode::Range, counted(start)?, counted(stop)?)).then(|| step.clone())
}

/// Starts the loop at `start` without making the call `class(*arguments)` that it iterates over, if that is one
/// of `range` or `enumerate`. Returns what the loop's own register is to hold.
pub unsafe fn try_start_without_call(
    frame: Running,
    start: &Instruction,
    class: &Type,
    arguments: &[Value],
) -> Option<Value> {
    let (zero, one) = (&Value::int(0), &Value::int(1));
    if class.is(Range::class()) {
        let bounds = match arguments {
            [stop] => [zero, stop, one],
            [first, stop] => [first, stop, one],
            [first, stop, step] => [first, stop, step],
            _ => return None,
        };
        return try_start_range(frame, start, bounds);
    }
    let (sequence, first) = match arguments {
        _ if !class.is(Enumerate::class()) || !start.has(Instruction::PAIRS) => return None,
        [sequence] => (sequence, zero),
        [sequence, first] => (sequence, first),
        _ => return None,
    };
    let mode = if sequence.is_exactly::<List>() {
        LoopMode::EnumerateList
    } else {
        sequence.is_exactly::<Tuple>().then_some(LoopMode::EnumerateTuple)?
    };
    try_start(frame, start, mode, 0, counted(first)?).then(|| sequence.clone())
}

unsafe fn try_start_without_iterator(frame: Running, instruction: &Instruction, iterable: &Value) -> Option<Value> {
    let mode = if iterable.is_exactly::<List>() {
        LoopMode::List
    } else if iterable.is_exactly::<Tuple>() {
        LoopMode::Tuple
    } else if let Some(range) = iterable.downcast_exact::<Range>() {
        return try_start_range(frame, instruction, [&range.start, &range.stop, &range.step])
            .inspect(|_| instruction.note(seen::OTHER));
    } else {
        iterable.is_exactly::<Str>().then_some(LoopMode::Str)?
    };
    try_start(frame, instruction, mode, 0, 0).then(|| iterable.clone())
}

#[inline(never)]
pub unsafe fn get_iter(vm: &Vm, frame: Running, instruction: &Instruction) -> PyResult<()> {
    let (iterable, has_state) = (frame.get(instruction.b), instruction.c.get() != NO_REGISTER);
    let held = match has_state.then(|| try_start_without_iterator(frame, instruction, &iterable)).flatten() {
        Some(held) => held,
        None => {
            if has_state {
                try_start(frame, instruction, LoopMode::Iterator, 0, 0);
            }
            vm.iter(&iterable)?
        }
    };
    frame.release_first(instruction);
    frame.set(instruction.a, held);
    Ok(())
}

/// The next item of a list's, a tuple's or a range's iterator object, unless it has none.
#[inline(always)]
pub fn next_of_sequence(iterator: &Value, instruction: &Instruction) -> Option<Value> {
    let advance = |index: &Cell<usize>, item: Option<Value>| item.inspect(|_| index.set(index.get() + 1));
    let item = if let Some(iterator) = iterator.downcast_exact::<ListIterator>() {
        advance(&iterator.index, iterator.sequence.get()?.get(iterator.index.get()))?
    } else if let Some(iterator) = iterator.downcast_exact::<TupleIterator>() {
        advance(&iterator.index, iterator.sequence.get()?.get(iterator.index.get()).cloned())?
    } else {
        let iterator = iterator.downcast_exact::<RangeIterator>().filter(|iterator| iterator.remaining.get() > 0)?;
        iterator.remaining.set(iterator.remaining.get() - 1);
        Value::int(iterator.next.replace(iterator.next.get() + iterator.step))
    };
    instruction.note(LoopMode::Iterator.seen() | seen::NOT_TAKEN);
    instruction.note_type_of(iterator);
    Some(item)
}

/// The next two values of an iterator whose items are unpacked at once.
pub fn next_pair(vm: &Vm, iterator: &Value) -> PyResult<Option<(Value, Value)>> {
    if let Some(next_pair) = iterator.class().slot(slots::NEXT_PAIR) {
        return next_pair(vm, iterator).catch(vm, &exc::StopIteration).map(Option::flatten);
    }
    vm.next(iterator)?.map(|item| split_pair(vm, &item)).transpose()
}

#[inline]
pub fn split_pair(vm: &Vm, item: &Value) -> PyResult<(Value, Value)> {
    if let Some([first, second]) = item.downcast_exact::<Tuple>().map(Tuple::as_slice) {
        return Ok((first.clone(), second.clone()));
    }
    let items = items::exact_items(vm, item, 2)?;
    Ok((items[0].clone(), items[1].clone()))
}

/// Stores the next item, and says whether there was one.
#[inline(always)]
unsafe fn step(vm: &Vm, frame: Running, instruction: &Instruction, mode: LoopMode) -> PyResult<bool> {
    let (held, state, wants_pair) =
        (frame.get(instruction.b), instruction.c.get(), instruction.op.get() == Op::ForIterPair);
    let store_pair = |(first, second)| {
        frame.set(instruction.a, first);
        frame.set(instruction.k.get() as Register, second);
    };
    if mode == LoopMode::Iterator {
        return Ok(match wants_pair {
            true => next_pair(vm, &held)?.map(store_pair).is_some(),
            false => vm.next(&held)?.map(|item| frame.set(instruction.a, item)).is_some(),
        });
    }
    let position = frame.word(state + 1) as usize >> 1;
    let item = match mode {
        LoopMode::List | LoopMode::EnumerateList => (*(held.word() as *const List)).get(position),
        LoopMode::Str => {
            (*(held.word() as *const Str)).text().try_get(position).map(|code| Str::from_char(code).into())
        }
        _ => (*(held.word() as *const Tuple)).as_slice().get(position).cloned(),
    };
    let Some(item) = item else { return Ok(false) };
    *frame.place(state + 1) += 2;
    match mode {
        LoopMode::EnumerateList | LoopMode::EnumerateTuple => {
            store_pair((Value::int((frame.word(state + 2) as i64 >> 1) + position as i64), item))
        }
        _ if wants_pair => {
            instruction.note(if item.is_exactly::<Tuple>() { 0 } else { seen::POLYMORPHIC });
            store_pair(split_pair(vm, &item)?);
        }
        _ => frame.set(instruction.a, item),
    }
    Ok(true)
}

#[inline(never)]
pub unsafe fn for_iter(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let (held, state) = (frame.get(instruction.b), instruction.c.get());
    let mode = if state == NO_REGISTER { LoopMode::Iterator } else { LoopMode::ALL[frame.word(state) as usize >> 1] };
    instruction.note(mode.seen());
    if mode == LoopMode::Iterator {
        instruction.note_type_of(&held);
        if let Some(generator) = held
            .downcast_exact::<Generator>()
            .filter(|generator| instruction.op.get() == Op::ForIter && generator.core.is_waiting())
        {
            instruction.note(seen::NOT_TAKEN);
            return generator::enter(vm, &generator.core, Value::none(), 0);
        }
    }
    let Ok(has_item) = step(vm, frame, instruction, mode) else { return Flow::Raised };
    instruction.note(if has_item { seen::NOT_TAKEN } else { seen::TAKEN });
    frame.go_to(if has_item { instruction.next() } else { instruction.target() });
    Flow::Resume
}

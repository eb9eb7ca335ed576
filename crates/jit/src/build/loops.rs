//! `for` loops. Their state is in registers, so over a range, a list or a tuple they make no objects.

use std::mem::offset_of;

use scoria_interp::activation::EMPTY;
use scoria_interp::code::{Instruction, LoopMode, NO_REGISTER, Op as Bytecode, Register, Source, seen};
use scoria_interp::run::loops::MAX_COUNTED;
use scoria_object::builtin::enumerate::Enumerate;
use scoria_object::builtin::iterators::{ListIterator, RangeIterator, TupleIterator};
use scoria_object::{Class, List, Range, Str, Tuple, Type};

use super::emit::address;
use super::{Builder, Held, Kind, Path};
use crate::ir::{Id, Node, Op, Reason, Region};
use crate::runtime::operations;

/// The mode of a loop that has only ever had one.
fn only_mode(start: &Instruction) -> Option<LoopMode> {
    LoopMode::ALL.into_iter().find(|mode| start.seen.get() & LoopMode::SEEN_MASK == mode.seen())
}

fn sequence_class(mode: LoopMode) -> &'static Type {
    match mode {
        LoopMode::List | LoopMode::EnumerateList => List::class(),
        LoopMode::Str => Str::class(),
        _ => Tuple::class(),
    }
}

impl Builder<'_> {
    fn set_loop_state(&mut self, start: &Instruction, mode: LoopMode, position: Id, bound: Id) {
        if start.c.get() != NO_REGISTER {
            let state = [self.word(mode.word()), position, bound];
            state
                .into_iter()
                .zip(start.c.get()..)
                .for_each(|(value, register)| self.assign(register, Held::borrowed(value)));
        }
    }

    /// An int that a loop can count to without overflow.
    fn expect_counted(&mut self, value: Id) -> Id {
        let int = self.expect_int(value);
        let is_size = |node: &Node| node.op == Op::Load && node.region != Region::Volatile;
        if self.graph[int].op != Op::Tag || !is_size(&self.graph[self.graph[int].arguments[0]]) {
            let shifted = self.op_with(Op::Add, int, 2 * MAX_COUNTED);
            let is_counted = self.op_with(Op::Below, shifted, 4 * MAX_COUNTED);
            self.guard(is_counted, Reason::Range);
        }
        int
    }

    /// Sets up a loop over a range, and returns its step.
    fn start_range(&mut self, start: &Instruction, bounds: [Id; 3]) -> Id {
        let [first, stop, step] = bounds.map(|bound| self.expect_counted(bound));
        self.guard_not_equal(step, 1, Reason::Range);
        self.set_loop_state(start, LoopMode::Range, first, stop);
        step
    }

    /// Starts the loop that follows a call of `range` or `enumerate`, without making the call.
    pub(super) fn start_loop_without_call(&mut self, class: &Type, arguments: &[Source]) -> Option<Path> {
        let (instruction, start) = (self.instruction(), self.instruction().next());
        let mode = only_mode(start).filter(|_| instruction.has(Instruction::FEEDS_LOOP) && self.may_speculate())?;
        let (values, [zero, one]): (Vec<_>, _) =
            (arguments.iter().map(|&source| self.value(source)).collect(), [0, 1].map(|int| self.small_int(int)));
        let held = match (mode, &values[..]) {
            (LoopMode::Range, bounds) if class.is(Range::class()) => {
                let bounds = match *bounds {
                    [stop] => [zero, stop, one],
                    [first, stop] => [first, stop, one],
                    [first, stop, step] => [first, stop, step],
                    _ => return None,
                };
                Held::borrowed(self.start_range(start, bounds))
            }
            (LoopMode::EnumerateList | LoopMode::EnumerateTuple, [_] | [_, _]) if class.is(Enumerate::class()) => {
                self.expect_class(arguments[0], sequence_class(mode));
                let first = self.expect_counted(values.get(1).copied().unwrap_or(zero));
                self.set_loop_state(start, mode, zero, first);
                self.take(arguments[0])
            }
            _ => return None,
        };
        self.consume(arguments);
        self.assign(instruction.a, held);
        Some(self.go_to(self.next_index() + 1))
    }

    pub(super) fn get_iter(&mut self, source: Source) -> Path {
        let (instruction, zero) = (self.instruction(), self.small_int(0));
        let held = match only_mode(instruction).filter(|_| self.may_speculate()) {
            Some(LoopMode::Range) if instruction.has_seen(seen::OTHER) => {
                let range = self.expect_class(source, Range::class());
                let bounds = [offset_of!(Range, start), offset_of!(Range, stop), offset_of!(Range, step)]
                    .map(|offset| self.load(Region::Fixed, range, offset as i64));
                Held::borrowed(self.start_range(instruction, bounds))
            }
            Some(mode @ (LoopMode::List | LoopMode::Tuple | LoopMode::Str)) => {
                self.expect_class(source, sequence_class(mode));
                self.set_loop_state(instruction, mode, zero, zero);
                self.take(source)
            }
            _ => {
                let iterator = self.fall_back("get_iter", address!(operations::get_iter), &[source]);
                self.set_loop_state(instruction, LoopMode::Iterator, zero, zero);
                Held::owned(iterator)
            }
        };
        self.produce(&[source], held)
    }

    /// Leaves the loop unless `goes_on`. An end that has never been reached is compiled all the same, since every
    /// loop has one.
    fn leave_unless(&mut self, goes_on: Id) -> Path {
        let (is_over, target) = (self.not(goes_on), self.target_index());
        self.case(is_over, |builder| builder.go_to(target))
    }

    fn produce_items(&mut self, first: Held, second: Option<Held>) -> Path {
        self.assign(self.instruction().a, first);
        second.into_iter().for_each(|second| self.assign(self.instruction().k.get() as Register, second));
        self.finish()
    }

    pub(super) fn for_iter(&mut self) -> Path {
        let instruction = self.instruction();
        let (state, wants_pair, held) =
            (instruction.c.get(), instruction.op.get() == Bytecode::ForIterPair, self.register(instruction.b));
        let mode = match state {
            NO_REGISTER => Some(LoopMode::Iterator),
            _ => LoopMode::ALL
                .into_iter()
                .find(|mode| self.graph.constant_of(self.register(state)) == Some(mode.word() as i64)),
        };
        let Some(mode) = mode else { return self.exit(Reason::Interpreted) };
        if mode == LoopMode::Iterator {
            return self.next_from_iterator(held, wants_pair);
        }
        let (position, bound) = (self.register(state + 1), self.register(state + 2));
        if mode == LoopMode::Range {
            let one = self.word(1);
            let tests = [
                self.op(Op::Less, &[one, held]),
                self.op(Op::Less, &[position, bound]),
                self.op(Op::Less, &[bound, position]),
            ];
            let goes_on = self.op(Op::Select, &tests);
            if self.leave_unless(goes_on) == Path::Ended {
                return Path::Ended;
            }
            self.advance(state, held);
            return self.produce_items(Held::borrowed(position), None);
        }
        let (class, index) = (sequence_class(mode), self.op(Op::Untag, &[position]));
        let length = self.length_of(held, class).expect("these sequences have a length");
        let goes_on = self.op(Op::Below, &[index, length]);
        if self.leave_unless(goes_on) == Path::Ended {
            return Path::Ended;
        }
        let one = self.small_int(1);
        if mode == LoopMode::Str && !wants_pair && !self.may_exit() {
            // Only ASCII is read in place.
            let character = self.call(address!(operations::character_at), &[held, index]);
            let character = self.typed(character, Kind::object::<Str>());
            self.advance(state, one);
            return self.produce_items(Held::owned(character), None);
        }
        let item = self.item_at(held, class, index);
        let (first, second) = match mode {
            LoopMode::EnumerateList | LoopMode::EnumerateTuple => {
                let offset = self.op_with(Op::Sub, bound, 1);
                let count = self.op(Op::Add, &[position, offset]);
                (self.typed(count, Kind::Int), Some(item))
            }
            _ if !wants_pair => (item, None),
            _ if instruction.has_seen(seen::POLYMORPHIC) || !self.may_speculate() => {
                self.advance(state, one);
                self.state.finished.push(Held::owned(item));
                self.retain(item);
                return self.call_for_items(address!(operations::split_pair), item, true);
            }
            _ => {
                let actual = self.type_word(item);
                self.guard_equal(actual, Tuple::class().address(), Reason::Type);
                let items = self.exact_items(item, Tuple::class(), 2);
                (items[0], Some(items[1]))
            }
        };
        self.advance(state, one);
        self.produce_items(Held::borrowed(first), second.map(Held::borrowed))
    }

    fn advance(&mut self, state: Register, step: Id) {
        let step = self.op_with(Op::Sub, step, 1);
        let next = self.op(Op::Add, &[self.register(state + 1), step]);
        let next = self.typed(next, Kind::Int);
        self.assign(state + 1, Held::borrowed(next));
    }

    fn next_from_iterator(&mut self, iterator: Id, wants_pair: bool) -> Path {
        let steps_inline = |class: &&Type| {
            [ListIterator::class(), TupleIterator::class(), RangeIterator::class()].iter().any(|other| other.is(class))
        };
        if let Some(class) =
            self.other_class(iterator).filter(steps_inline).filter(|_| !wants_pair && self.may_speculate())
        {
            let iterator = self.expect_class(Source::Borrowed(self.instruction().b), class);
            // Its last step, which lets go of the sequence, is the runtime's.
            let _ = if class.is(RangeIterator::class()) {
                self.step_range_iterator(iterator)
            } else {
                self.step_sequence_iterator(iterator, class)
            };
        } else {
            self.note_fallback("for_iter");
        }
        self.call_for_items(
            if wants_pair { address!(operations::next_pair) } else { address!(operations::next) },
            iterator,
            wants_pair,
        )
    }

    fn step_range_iterator(&mut self, iterator: Id) -> Path {
        let offsets =
            [offset_of!(RangeIterator, next), offset_of!(RangeIterator, step), offset_of!(RangeIterator, remaining)]
                .map(|offset| offset as i64);
        let ([next, step, remaining], zero) =
            (offsets.map(|offset| self.load(Region::Volatile, iterator, offset)), self.word(0));
        let has_item = self.op(Op::Less, &[zero, remaining]);
        self.case(has_item, |builder| {
            builder.checked(Op::CheckedAdd, next, next);
            let (following, remaining) = (builder.op(Op::Add, &[next, step]), builder.op_with(Op::Sub, remaining, 1));
            builder.store(Region::Volatile, iterator, offsets[0], following);
            builder.store(Region::Volatile, iterator, offsets[2], remaining);
            let item = builder.op(Op::Tag, &[next]);
            builder.produce_items(Held::borrowed(item), None)
        })
    }

    fn step_sequence_iterator(&mut self, iterator: Id, class: &Type) -> Path {
        const INDEX: usize = offset_of!(ListIterator, index);
        const SEQUENCE: usize = offset_of!(ListIterator, sequence);
        const { assert!(offset_of!(TupleIterator, index) == INDEX && offset_of!(TupleIterator, sequence) == SEQUENCE) };
        let class = if class.is(ListIterator::class()) { List::class() } else { Tuple::class() };
        let [index, sequence] = [INDEX, SEQUENCE].map(|offset| self.load(Region::Volatile, iterator, offset as i64));
        self.guard_not_equal(sequence, 0, Reason::Range);
        let length = self.length_of(sequence, class).expect("lists and tuples have a length");
        let has_item = self.op(Op::Below, &[index, length]);
        self.case(has_item, |builder| {
            let (item, following) = (builder.item_at(sequence, class, index), builder.op_with(Op::Add, index, 1));
            builder.store(Region::Volatile, iterator, INDEX as i64, following);
            builder.produce_items(Held::borrowed(item), None)
        })
    }

    /// Calls a function that returns the next item or `EMPTY`, and leaves the second of a pair in the scratch.
    fn call_for_items(&mut self, function: usize, argument: Id, wants_pair: bool) -> Path {
        let scratch = self.scratch(1);
        let item = self.call(function, &[argument, scratch]);
        let is_over = self.op_with(Op::Equal, item, EMPTY);
        let goes_on = self.not(is_over);
        let _ = self.leave_unless(goes_on);
        let second = wants_pair.then(|| Held::owned(self.load(Region::Volatile, scratch, 0)));
        self.produce_items(Held::owned(item), second)
    }
}

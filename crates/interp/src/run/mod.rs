//! The dispatch loop.
//!
//! Calls between Python functions, and generators that loops and `await` resume, push an activation and stay
//! in the same loop, so they use no native stack. Each instruction's fast path is here, and the rest is out
//! of line.
//!
//! Every `unsafe` function under this module has one contract: `frame` is the thread's innermost activation,
//! the interpreter owns it, and `instruction` is its site and has the op that the function is for.
#![allow(clippy::missing_safety_doc)]

pub mod arithmetic;
mod bind;
pub mod calls;
mod complete;
pub mod items;
pub mod loops;
pub mod unwind;

pub use bind::{Parameter, plan_binding};
use calls::Called;
pub use complete::complete;
use scoria_object::CellObject;
use scoria_object::builtin::dict::Entry;
use scoria_object::prelude::*;
use scoria_object::thread::{poll, stack_pointer};
use scoria_object::types::attributes::Attributes;
use scoria_object::types::shape::ShapeId;
use scoria_object::value::{FLOAT_TAG, INT_TAG, TAG_MASK, decode_float, encode_float};

use crate::activation::{EMPTY, Running};
use crate::code::{Instruction, LoopMode, NO_REGISTER, Op, mark, own, seen};
use crate::tier::{self, ResumeEntry};
use crate::{cache, generator, helpers, monitor};

/// What the loop does after an instruction that may have changed the innermost activation.
pub enum Flow {
    /// Goes on at the innermost activation's site.
    Resume,
    /// The instruction at the innermost activation's site has raised.
    Raised,
    /// The activation that native code entered has returned, yielded or raised.
    Leave(PyResult),
}

impl From<PyResult<()>> for Flow {
    #[inline(always)]
    fn from(result: PyResult<()>) -> Self {
        if result.is_ok() { Self::Resume } else { Self::Raised }
    }
}

/// Continues in compiled code, if `point` has some and the native stack has room. Otherwise counts.
/// The activation is at the instruction that `point` leads to.
#[inline(always)]
pub(crate) unsafe fn try_compiled(vm: &Vm, frame: Running, point: &Instruction) -> Flow {
    if vm.is_traced() || point.is_marked(mark::ARMED) && monitor::is_on_the_way(frame, point) {
        return Flow::Resume;
    }
    if point.k.get() == 0 {
        if tier::count_down(&point.feedback) {
            request_resume_entry(frame);
        }
        return Flow::Resume;
    }
    if stack_pointer() < vm.compiled_stack_limit.get() {
        return Flow::Resume;
    }
    std::mem::transmute::<u64, ResumeEntry>(point.k.get())(vm, &frame).into()
}

#[cold]
unsafe fn request_resume_entry(frame: Running) {
    if let Some(tier) = tier::TIER.get() {
        (tier.compile_resume)(&frame);
    }
}

/// Runs the thread's innermost activation until the nearest one that native code entered is left.
pub unsafe fn run(vm: &Vm, mut flow: Flow) -> PyResult {
    loop {
        flow = match flow {
            Flow::Resume if vm.is_monitored() => dispatch::<true>(vm),
            Flow::Resume => dispatch::<false>(vm),
            Flow::Raised => unwind::raise(vm),
            Flow::Leave(result) => return result,
        };
    }
}

#[inline(always)]
fn both_ints(left: u64, right: u64) -> bool {
    left & right & INT_TAG != 0
}

#[inline(always)]
fn both_floats(left: u64, right: u64) -> bool {
    ((left ^ FLOAT_TAG) | (right ^ FLOAT_TAG)) & TAG_MASK == 0
}

/// The instance in `word`, if its type has the version that the instruction cached.
#[inline(always)]
unsafe fn with_cached_type<'a>(word: u64, instruction: &Instruction) -> Option<&'a Object> {
    let object = (word & TAG_MASK == 0).then(|| &*(word as *const Object))?;
    (object.class().version() == instruction.feedback.get()).then_some(object)
}

/// As [`with_cached_type`], and it has the cached shape.
#[inline(always)]
unsafe fn with_cached_shape<'a>(word: u64, instruction: &Instruction) -> Option<&'a Object> {
    with_cached_type(word, instruction)
        .filter(|object| *object.at::<i32>(Attributes::SHAPE_OFFSET) == instruction.x.get())
}

#[inline(always)]
unsafe fn cached_entry(instruction: &Instruction) -> &Entry {
    &*(instruction.k.get() as *const Entry)
}

/// The value of the class's or module's dict entry that an attribute instruction has cached.
#[inline(always)]
unsafe fn attribute_in_entry(instruction: &Instruction) -> Value {
    (*(instruction.attribute_site().data.get() as *const Entry)).peek_value().to_value()
}

/// Whether the globals, and the builtins if the name was found there, have the keys that were cached.
#[inline(always)]
unsafe fn names_unchanged(function: &Function, instruction: &Instruction, builtins_too: bool) -> bool {
    let builtins_unchanged = || {
        function
            .builtins
            .downcast_exact::<Dict>()
            .is_some_and(|builtins| builtins.keys_version() == instruction.x.get() as u32)
    };
    function.globals.keys_version() == instruction.feedback.get() && (!builtins_too || builtins_unchanged())
}

#[inline(never)]
unsafe fn dispatch<const MONITORED: bool>(vm: &Vm) -> Flow {
    let mut frame = Running::top(vm);
    let mut at = frame.instruction();

    // Runs an out-of-line part that stays in this activation.
    macro_rules! attempt {
        ($result:expr) => {
            match $result {
                Ok(value) => value,
                Err(Raised) => return Flow::Raised,
            }
        };
    }
    // Likewise for the whole of an instruction that can run Python code, which may switch monitoring on.
    macro_rules! finish {
        ($result:expr) => {{
            attempt!($result);
            if vm.is_monitored() != MONITORED {
                frame.go_to(at.next());
                return Flow::Resume;
            }
        }};
    }
    macro_rules! go {
        ($instruction:expr) => {{
            at = $instruction;
            continue;
        }};
    }
    // Runs an out-of-line part that may change activation.
    macro_rules! transfer {
        ($flow:expr) => {
            match $flow {
                Flow::Resume if vm.is_monitored() == MONITORED => {
                    frame = Running::top(vm);
                    go!(frame.instruction())
                }
                other => return other,
            }
        };
    }
    macro_rules! branch {
        ($condition:expr, $seen:expr) => {
            if $condition == at.has(Instruction::SENSE) {
                at.note($seen | seen::TAKEN);
                go!(at.target())
            } else {
                at.note($seen | seen::NOT_TAKEN);
            }
        };
    }
    macro_rules! arithmetic {
        ($right:expr, |$a:ident, $b:ident| $ints:expr, $floats:expr) => {{
            let (left, right) = (frame.word(at.b), $right);
            if both_ints(left, right)
                && let Some(word) = {
                    let ($a, $b) = (left as i64, right as i64);
                    $ints
                }
            {
                at.note(seen::INT);
                frame.set_word(at.a, word as u64);
            } else if both_floats(left, right)
                && let Some(word) = {
                    let ($a, $b) = (decode_float(left), decode_float(right));
                    encode_float($floats)
                }
            {
                at.note(seen::FLOAT);
                frame.set_word(at.a, word);
            } else {
                finish!(arithmetic::binary(vm, frame, at));
            }
        }};
    }
    macro_rules! jump_if_compare {
        ($right:expr) => {{
            let (left, right) = (frame.word(at.b), $right);
            if both_ints(left, right) {
                branch!(at.compare_op().holds((left as i64).cmp(&(right as i64))), seen::INT)
            } else if both_floats(left, right) {
                branch!(
                    at.compare_op().holds_partial(decode_float(left).partial_cmp(&decode_float(right))),
                    seen::FLOAT
                )
            } else {
                branch!(attempt!(arithmetic::compare_to_bool(vm, frame, at)), 0)
            }
        }};
    }
    macro_rules! get_item {
        ($key:expr) => {{
            let (container, key) = (frame.get(at.b), $key);
            let from_list = |list: &List| Some((list.get(key as usize >> 1)?, seen::LIST));
            let from_tuple =
                || Some((container.downcast_exact::<Tuple>()?.get(key as usize >> 1)?.clone(), seen::TUPLE));
            if key & INT_TAG != 0
                && let Some((item, kind)) = container.downcast_exact::<List>().map_or_else(from_tuple, from_list)
            {
                at.note(kind | seen::INT);
                frame.release_first(at);
                frame.set(at.a, item);
            } else {
                transfer!(items::get_item(vm, frame, at));
            }
        }};
    }
    macro_rules! load_method {
        ($guard:expr) => {{
            let own_method = $guard.then(|| at.attribute_site().data.get());
            if let Some(method) = own_method.or_else(|| at.attribute_site().method_of_shaped(frame.word(at.b))) {
                let receiver = frame.acquire(at, at.b, own::B);
                frame.place(at.c.get()).write(receiver.into_word());
                frame.place(at.a).write(Borrowed::from_word(method).to_value().into_word());
            } else {
                finish!(cache::load_method_slowly(vm, frame, at));
            }
        }};
    }
    macro_rules! load_attr {
        ($found:expr) => {
            if let Some(value) = $found {
                frame.release_first(at);
                frame.set(at.a, value);
            } else {
                transfer!(cache::load_attr_slowly(vm, frame, at));
            }
        };
    }
    macro_rules! store_attr {
        ($instance:expr, |$object:ident, $value:ident| $store:expr) => {
            if let Some($object) = $instance {
                let $value = frame.acquire(at, at.a, own::A);
                $store;
                frame.release_first(at);
            } else {
                finish!(cache::store_attr_slowly(vm, frame, at));
            }
        };
    }
    macro_rules! load_name {
        ($guard:expr) => {
            if $guard {
                frame.set(at.a, cached_entry(at).peek_value().to_value());
            } else {
                attempt!(cache::load_global_slowly(vm, frame, at));
            }
        };
    }

    loop {
        frame.go_to(at);
        if MONITORED
            && (at.is_marked(!mark::TARGET) || vm.is_traced())
            && vm.is_monitored()
            && let Some(flow) = monitor::step(vm, frame, at)
        {
            return flow;
        }
        let field = |object: &'static Object| object.at::<OptField>(at.c.get() as isize);
        match at.op.get() {
            Op::Move => frame.set(at.a, frame.take(at.b)),
            Op::Copy => frame.set(at.a, frame.get(at.b).to_value()),
            Op::Constant => frame.set(at.a, at.constant().to_value()),
            Op::Clear => frame.clear(at.b),
            Op::Swap => std::ptr::swap(frame.place(at.a), frame.place(at.b)),
            Op::CheckBound if frame.word(at.b) == EMPTY => attempt!(helpers::names::unbound(vm, frame.record(), at.b)),
            Op::CheckBound => {}

            Op::Add => arithmetic!(frame.word(at.c.get()), |a, b| a.checked_add(b - 1), a + b),
            Op::AddConstant => arithmetic!(at.k.get(), |a, b| a.checked_add(b - 1), a + b),
            Op::Subtract => arithmetic!(frame.word(at.c.get()), |a, b| a.checked_sub(b - 1), a - b),
            Op::SubtractConstant => arithmetic!(at.k.get(), |a, b| a.checked_sub(b - 1), a - b),
            Op::Multiply => {
                arithmetic!(frame.word(at.c.get()), |a, b| (a >> 1).checked_mul(b - 1).map(|word| word + 1), a * b)
            }
            Op::MultiplyConstant => {
                arithmetic!(at.k.get(), |a, b| (a >> 1).checked_mul(b - 1).map(|word| word + 1), a * b)
            }
            Op::Binary | Op::BinaryConstant => {
                let (left, right) = (frame.word(at.b), frame.second(at).word());
                if both_ints(left, right)
                    && let Some(word) = arithmetic::on_small_ints(at.binary_op(), left as i64 >> 1, right as i64 >> 1)
                {
                    at.note(seen::INT);
                    frame.set_word(at.a, word);
                } else if both_floats(left, right)
                    && at.binary_op() == BinaryOp::TrueDiv
                    && decode_float(right) != 0.0
                    && let Some(word) = encode_float(decode_float(left) / decode_float(right))
                {
                    at.note(seen::FLOAT);
                    frame.set_word(at.a, word);
                } else {
                    finish!(arithmetic::binary(vm, frame, at));
                }
            }
            Op::Negate | Op::Invert => attempt!(arithmetic::unary(vm, frame, at)),
            Op::Compare => {
                let (left, right) = (frame.word(at.b), frame.word(at.c.get()));
                if both_ints(left, right) {
                    at.note(seen::INT);
                    frame.set(at.a, Value::bool(at.compare_op().holds((left as i64).cmp(&(right as i64)))));
                } else {
                    finish!(arithmetic::compare(vm, frame, at));
                }
            }
            Op::Is => {
                let same = frame.get(at.b).is(&frame.get(at.c.get()));
                frame.release_both(at);
                frame.set(at.a, Value::bool(same == at.has(Instruction::SENSE)));
            }
            Op::Contains => finish!(items::contains(vm, frame, at)),
            Op::Truth => {
                let truth = attempt!(arithmetic::truth(vm, frame, at));
                frame.set(at.a, Value::bool(truth == at.has(Instruction::SENSE)));
            }

            Op::Jump => go!(at.target()),
            Op::Loop => {
                if poll::is_pending() {
                    attempt!(vm.poll());
                    if !MONITORED && vm.is_monitored() {
                        return Flow::Resume;
                    }
                }
                if at.k.get() != 0 || at.feedback.get() == 1 {
                    frame.go_to(at.target());
                    transfer!(try_compiled(vm, frame, at));
                }
                tier::count_down(&at.feedback);
                go!(at.target())
            }
            Op::JumpIf => match frame.get(at.b).as_bool() {
                Some(truth) => {
                    if at.own != 0 {
                        frame.place(at.b).write(EMPTY);
                    }
                    branch!(truth, seen::BOOL)
                }
                None if frame.word(at.b) & INT_TAG != 0 => branch!(frame.word(at.b).ne(&INT_TAG), seen::INT),
                None => branch!(attempt!(arithmetic::truth(vm, frame, at)), 0),
            },
            Op::JumpIfIs => {
                let same = frame.get(at.b).is(&frame.get(at.c.get()));
                frame.release_both(at);
                branch!(same, 0)
            }
            Op::JumpIfIsConstant => {
                let (value, constant) = (frame.get(at.b), at.constant());
                let same = value.word() == constant.word() || constant.is_immediate() && value.is(&constant);
                frame.release_first(at);
                branch!(same, 0)
            }
            Op::JumpIfCompare => jump_if_compare!(frame.word(at.c.get())),
            Op::JumpIfCompareConstant => jump_if_compare!(at.k.get()),

            Op::GetItem => get_item!(frame.word(at.c.get())),
            Op::GetItemConstant => get_item!(at.k.get()),
            Op::SetItem => {
                let (container, key) = (frame.get(at.b), frame.second(at).word());
                match container.downcast_exact::<List>() {
                    Some(list) if key & INT_TAG != 0 && (key as usize >> 1) < list.len() => {
                        at.note(seen::LIST | seen::INT);
                        let old = list.replace(key as usize >> 1, frame.acquire(at, at.a, own::A));
                        frame.release(old.unwrap_unchecked());
                        frame.release_first(at);
                    }
                    _ => finish!(items::set_item(vm, frame, at)),
                }
            }

            Op::LoadAttr => transfer!(cache::load_attr_slowly(vm, frame, at)),
            Op::LoadAttrInherited => {
                load_attr!(with_cached_shape(frame.word(at.b), at).map(|_| attribute_in_entry(at)))
            }
            Op::LoadAttrInDict => {
                let entry = |object| Attributes::of(object).dict_entry(&at.attribute_site().name);
                load_attr!(with_cached_type(frame.word(at.b), at).and_then(entry).map(Entry::value))
            }
            Op::LoadAttrOfClass => {
                let value = frame.get(at.b);
                let is_unchanged =
                    value.downcast_exact::<Type>().is_some_and(|class| class.version() == at.feedback.get());
                load_attr!(is_unchanged.then(|| attribute_in_entry(at)));
            }
            Op::LoadAttrSlot => {
                let slot = with_cached_shape(frame.word(at.b), at)
                    .map(field)
                    .or_else(|| at.attribute_site().slot_of_shaped(frame.word(at.b)));
                load_attr!(slot.map(|slot| slot.get().unwrap_unchecked()))
            }
            Op::LoadAttrMember => {
                load_attr!(with_cached_type(frame.word(at.b), at).and_then(|object| field(object).get()))
            }
            Op::LoadAttrModule => {
                let module = frame.get(at.b);
                let unchanged = module
                    .downcast_exact::<Module>()
                    .is_some_and(|module| module.dict().keys_version() == at.feedback.get());
                load_attr!(unchanged.then(|| attribute_in_entry(at)));
            }
            Op::LoadMethod => finish!(cache::load_method_slowly(vm, frame, at)),
            Op::LoadMethodShaped => load_method!(with_cached_shape(frame.word(at.b), at).is_some()),
            Op::LoadMethodFixed => load_method!(frame.get(at.b).class().version() == at.feedback.get()),
            Op::StoreAttr => finish!(cache::store_attr_slowly(vm, frame, at)),
            Op::StoreAttrSlot => store_attr!(with_cached_shape(frame.word(at.b), at), |object, value| frame
                .release(field(object).replace(value).unwrap_unchecked())),
            Op::StoreAttrMember => {
                store_attr!(with_cached_type(frame.word(at.b), at), |object, value| if let Some(old) =
                    field(object).replace(value)
                {
                    frame.release(old);
                })
            }
            Op::StoreAttrAppend => {
                let shape = ShapeId(at.attribute_site().data.get() as u32);
                let instance = with_cached_shape(frame.word(at.b), at).filter(|object| cache::has_room(object, shape));
                store_attr!(instance, |object, value| cache::append(object, at.c.get().into(), shape, value));
            }
            Op::LoadSuperAttr => attempt!(cache::load_super_slowly(vm, frame, at)),

            Op::LoadGlobal => attempt!(cache::load_global_slowly(vm, frame, at)),
            Op::LoadGlobalCached => load_name!(names_unchanged(frame.function(), at, false)),
            Op::LoadBuiltinCached => load_name!(names_unchanged(frame.function(), at, true)),
            Op::LoadName => {
                let function = frame.function();
                load_name!(
                    frame.word(at.b) == function.globals.address() as u64
                        && names_unchanged(function, at, at.x.get() != 0)
                );
            }
            Op::StoreName => {
                let globals = &frame.function().globals;
                if globals.keys_version() == at.feedback.get()
                    && (at.b == NO_REGISTER || frame.word(at.b) == globals.address() as u64)
                {
                    globals.overwrite(cached_entry(at), frame.acquire(at, at.a, own::A));
                } else {
                    attempt!(cache::store_name_slowly(vm, frame, at));
                }
            }
            Op::LoadCell => match frame.get(at.b).downcast_exact::<CellObject>().and_then(|cell| cell.contents.get()) {
                Some(value) => frame.set(at.a, value),
                None => attempt!(helpers::names::unbound(vm, frame.record(), at.b)),
            },
            Op::StoreCell => match frame.get(at.b).downcast_exact::<CellObject>() {
                Some(cell) => cell
                    .contents
                    .replace(frame.acquire(at, at.a, own::A))
                    .into_iter()
                    .for_each(|old| frame.release(old)),
                None => attempt!(helpers::names::unbound(vm, frame.record(), at.b)),
            },

            Op::Call => match calls::call_directly(vm, frame, at) {
                Called::Pushed(callee, first) => {
                    frame = callee;
                    go!(first)
                }
                Called::Finished(result) => finish!(result),
                Called::Neither => transfer!(calls::call(vm, frame, at)),
            },
            Op::Helper => finish!(helpers::call(vm, frame, at)),
            Op::BuildTuple => {
                let items = at.operands().iter().map(|operand| frame.acquire_operand(operand));
                frame.set(at.a, Tuple::from_exact_iter(items.len(), items).into());
            }
            Op::BuildList => items::build_list(frame, at),
            Op::Unpack => finish!(items::unpack(vm, frame, at)),
            Op::ListAppend => attempt!(items::list_append(vm, frame, at)),

            Op::GetIter => finish!(loops::get_iter(vm, frame, at)),
            Op::ForIter => {
                let state = at.c.get();
                let mode = if state == NO_REGISTER { LoopMode::Iterator.word() } else { frame.word(state) };
                if mode == LoopMode::Range.word() {
                    let (step, next, stop) =
                        (frame.word(at.b) as i64, frame.word(state + 1) as i64, frame.word(state + 2) as i64);
                    if if step > 0 { next >= stop } else { next <= stop } {
                        at.note(LoopMode::Range.seen() | seen::TAKEN);
                        go!(at.target())
                    }
                    at.note(LoopMode::Range.seen() | seen::NOT_TAKEN);
                    frame.place(state + 1).write((next + step - 1) as u64);
                    frame.set_word(at.a, next as u64);
                } else if mode == LoopMode::List.word() {
                    let position = frame.word(state + 1);
                    let Some(item) = (*(frame.word(at.b) as *const List)).get(position as usize >> 1) else {
                        at.note(LoopMode::List.seen() | seen::TAKEN);
                        go!(at.target())
                    };
                    at.note(LoopMode::List.seen() | seen::NOT_TAKEN);
                    frame.place(state + 1).write(position + 2);
                    frame.set(at.a, item);
                } else if mode == LoopMode::Iterator.word()
                    && let Some(item) = loops::next_of_sequence(&frame.get(at.b), at)
                {
                    frame.set(at.a, item);
                } else {
                    transfer!(loops::for_iter(vm, frame, at));
                }
            }
            Op::ForIterPair => transfer!(loops::for_iter(vm, frame, at)),

            Op::Yield => transfer!(generator::suspend(vm, frame, at)),
            Op::Send => transfer!(generator::send(vm, frame, at)),
            Op::Return => match calls::pop_plain_call(vm, frame, at) {
                Some(caller) => {
                    frame = caller;
                    go!(frame.instruction().next())
                }
                None => transfer!(calls::return_from(vm, frame, at)),
            },
            Op::Reraise => transfer!(unwind::reraise(vm, frame, at)),
            Op::Start | Op::Unreachable => {
                attempt!(raise!(vm, SystemError, "execution ran past the end of the bytecode"))
            }
        }
        at = at.next();
    }
}

//! Generators, coroutines and async generators.
//!
//! All three hold an activation, at one fixed offset and with its registers after it, so each leads to the
//! other, and either tier resumes it in place.

mod async_generator;
mod methods;
mod resume;

use std::mem::{MaybeUninit, offset_of};

pub use async_generator::{AsyncGenerator, Yielded, builtin_functions};
pub use methods::{Coroutine, Generator, awaitable_iterator};
pub use resume::{Step, send_to, thrown_exception};
pub(crate) use resume::{deliver_result, enter, finish, send, suspend};
use scoria_object::builtin::code::code_flags;
use scoria_object::prelude::*;
use scoria_object::thread::Handling;
use scoria_object::thread::frame::Activation;
use scoria_object::{Code, Visitor, heap};

use crate::activation::{Running, link};
use crate::code::{Instruction, NO_REGISTER, Record};
use crate::{Frame, frames};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum State {
    Created,
    Suspended,
    Running,
    Finished,
}

/// What the three classes share. It follows their header.
#[repr(C)]
pub struct Resumable {
    code: Ref<Code>,
    /// Both are empty while they are the code's.
    name: OptField<Ref<Str>>,
    qualname: OptField<Ref<Str>>,
    handling: Handling,
    /// An async generator's finalizer hook, or where a coroutine was made.
    hook: OptField,
    state: Cell<State>,
    /// The state of an async generator's protocol.
    has_hooks: Cell<bool>,
    is_closed: Cell<bool>,
    is_awaited: Cell<bool>,
    /// Whole unless the state is `Finished`.
    activation: std::cell::UnsafeCell<MaybeUninit<Activation>>,
}

const CORE_OFFSET: usize = size_of::<Object>();

impl Coroutine {
    /// Where a byte is zero until the coroutine starts.
    pub const STATE_OFFSET: i32 = (CORE_OFFSET + offset_of!(Resumable, state)) as i32;
}

pub(crate) fn install() {
    methods::install();
    async_generator::install();
}

/// The [`crate::tier::FunctionEntry`] of a generator function.
///
/// # Safety
/// `parameters` has an owned value for each of the function's parameters.
pub unsafe extern "C" fn create(vm: &Vm, function: &Function, parameters: *const u64) -> PyResult {
    let code = function.code();
    let record = Record::existing(code).expect("an entry is reached through its record");
    let is_renamed = function.is_renamed();
    let core = Resumable {
        code: code.to_ref(),
        name: OptField::new(is_renamed.then(|| function.name())),
        qualname: OptField::new(is_renamed.then(|| function.qualname())),
        handling: Handling::default(),
        hook: OptField::empty(),
        state: Cell::new(State::Created),
        has_hooks: Cell::new(false),
        is_closed: Cell::new(false),
        is_awaited: Cell::new(false),
        activation: MaybeUninit::uninit().into(),
    };
    let (head, tail) = (Object::NEW, 8 * usize::from(record.register_count));
    let object: Value = match code.flags & code_flags::ANY_GENERATOR {
        code_flags::COROUTINE => heap::create_with_tail(Coroutine { head, core }, Coroutine::class(), tail).into(),
        code_flags::ASYNC_GENERATOR => {
            heap::create_with_tail(AsyncGenerator { head, core }, AsyncGenerator::class(), tail).into()
        }
        _ => heap::create_with_tail(Generator { head, core }, Generator::class(), tail).into(),
    };
    let core = &*((object.word() as usize + CORE_OFFSET) as *const Resumable);
    let frame = core.running();
    frame.initialize(record, function.to_value().into_word() as *const Function, link::GENERATOR);
    (0..record.parameter_count)
        .for_each(|index| frame.place(index).write_volatile(parameters.add(index.into()).read()));
    frame.prepare_registers(record, function);
    if record.namespace != NO_REGISTER {
        set_namespace(&object, function.globals.value());
    }
    if vm.coroutine_origin_depth.get() != 0 && code.has_flag(code_flags::COROUTINE) {
        let describe = |site: frames::CallSite| (site.code.filename(), site.line(), &site.code.name).into_value();
        core.hook.set(Value::from(Tuple::from_vec(
            frames::call_stack(vm).take(vm.coroutine_origin_depth.get()).map(describe).collect(),
        )));
    }
    Ok(object)
}

/// Gives a new generator of module-level code, which `await` at the top level makes, its locals.
pub(crate) fn set_namespace(generator: &Value, namespace: &Value) {
    let Some(core) = Resumable::of(generator).filter(|core| core.state.get() == State::Created) else { return };
    // SAFETY: the activation is whole, and the register is its record's.
    unsafe {
        let register = core.running().record().namespace;
        if register != NO_REGISTER {
            core.running().set(register, namespace.clone());
        }
    }
}

impl Resumable {
    #[inline]
    pub fn of(value: &Value) -> Option<&Self> {
        Self::of_delegate(value).or_else(|| Some(&value.downcast_exact::<AsyncGenerator>()?.core))
    }

    /// What awaiting `value` resumes: itself, or what it wraps.
    pub(crate) fn behind(value: &Value) -> Option<&Self> {
        let wrapped = || Some(&value.downcast_exact::<methods::CoroutineWrapper>()?.coroutine.core);
        Self::of(value).or_else(wrapped).or_else(|| Some(&async_generator::stepped_by(value)?.core))
    }

    pub(crate) fn activation_address(&self) -> usize {
        self.activation.get() as usize
    }

    pub(crate) fn suspended_at(&self) -> Option<frames::Position> {
        // SAFETY: a suspended activation is whole and the interpreter's.
        let offset = self.is_suspended().then(|| unsafe { self.running().instruction() }.offset as usize)?;
        Some(frames::Position { code: self.code.clone(), offset })
    }

    /// A generator or a coroutine, which `yield from` and `await` resume directly.
    #[inline(always)]
    fn of_delegate(value: &Value) -> Option<&Self> {
        let coroutine = || Some(&value.downcast_exact::<Coroutine>()?.core);
        value.downcast_exact::<Generator>().map(|generator| &generator.core).or_else(coroutine)
    }

    /// # Safety
    /// The activation is inside a generator.
    #[inline(always)]
    pub unsafe fn around<'a>(activation: Running) -> &'a Self {
        &*((activation.0 as usize - offset_of!(Self, activation)) as *const Self)
    }

    #[inline(always)]
    fn running(&self) -> Running {
        Running(self.activation.get().cast())
    }

    /// The generator, coroutine or async generator that this is part of.
    pub fn owner(&self) -> Value {
        // SAFETY: the struct only exists after the header of one of those.
        unsafe { Borrowed::from_word((std::ptr::from_ref(self) as usize - CORE_OFFSET) as u64) }.to_value()
    }

    /// Whether it can be resumed.
    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        matches!(self.state.get(), State::Created | State::Suspended)
    }

    #[inline(always)]
    pub fn is_suspended(&self) -> bool {
        self.state.get() == State::Suspended
    }

    #[inline(always)]
    pub fn is_finished(&self) -> bool {
        self.state.get() == State::Finished
    }

    /// What it is suspended in a `yield from` or an `await` of.
    pub fn delegate(&self) -> Option<Value> {
        // SAFETY: a suspended activation is at a yield, and a delegating one follows its `Send`.
        unsafe {
            let site = self
                .is_suspended()
                .then(|| self.running().instruction())
                .filter(|site| site.has(Instruction::DELEGATING))?;
            Some(self.running().get(site.previous().b).to_value())
        }
    }

    fn frame(&self) -> Option<Ref<Frame>> {
        // SAFETY: the activation is whole, and is the interpreter's once it has been reclaimed.
        (!self.is_finished()).then(|| unsafe {
            frames::reclaim(self.running());
            frames::frame_of(self.running())
        })
    }

    fn name(&self) -> Ref<Str> {
        self.name.get().unwrap_or_else(|| self.code.name.clone())
    }

    fn qualname(&self) -> Ref<Str> {
        self.qualname.get().unwrap_or_else(|| self.code.qualname.clone())
    }

    /// What error messages call it.
    fn kind(&self) -> &'static str {
        match self.code.flags & code_flags::ANY_GENERATOR {
            code_flags::COROUTINE => "coroutine",
            code_flags::ASYNC_GENERATOR => "async generator",
            _ => "generator",
        }
    }

    /// Finishes a waiting generator without running any more of it.
    #[inline(always)]
    pub(crate) fn abandon(&self, vm: &Vm) {
        if self.is_waiting() {
            self.state.set(State::Finished);
            // SAFETY: the activation was whole and unlinked.
            unsafe { frames::retire(vm, self.running(), false) };
            self.handling.exception.clear();
        }
    }
}

impl Trace for Resumable {
    /// A running generator's registers are left out, which makes what they refer to count as reachable.
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.handling.trace(visitor);
        self.hook.trace(visitor);
        if self.is_waiting() {
            // SAFETY: the activation is whole and not running.
            unsafe {
                self.running().trace(self.running().record(), visitor);
                self.running().frame_object().inspect(|frame| visitor.visit(&frame.as_value()));
            }
        }
    }

    fn break_cycles(&self) {
        self.abandon(Vm::current());
        self.hook.clear();
    }
}

impl Drop for Resumable {
    #[inline]
    fn drop(&mut self) {
        self.abandon(Vm::current());
    }
}

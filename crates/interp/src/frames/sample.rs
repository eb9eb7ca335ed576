//! Reading the stack from a signal handler.
//!
//! The handler copies a few numbers from each shadow frame. They are interpreted later, when the calls may have ended,
//! so each is checked against what still exists.

use scoria_object::native::FunctionDef;
use scoria_object::prelude::*;
use scoria_object::thread::frame::Owner;

use super::{Position, activations};
use crate::code::{Instruction, Op, Record, seen};
use crate::tier;

#[derive(Clone, Copy, Default)]
pub struct SampledActivation {
    pub address: usize,
    record: u32,
    /// Anything at all, if the activation had only just started or was changing tier.
    site: usize,
    pub is_compiled: bool,
}

/// What a sampled call was calling, if that is not Python code.
pub enum NativeCallee {
    Function(&'static FunctionDef),
    Class(Ref<Type>),
}

/// Copies the innermost activations that fit, and returns how many. It allocates nothing, and may interrupt `vm`'s own
/// thread anywhere.
pub fn sample(vm: &Vm, out: &mut [SampledActivation]) -> usize {
    let copies = activations(vm).map(|activation| SampledActivation {
        address: activation.0 as usize,
        // SAFETY: an activation is given its record or its frame before it is linked, with a fence between.
        record: unsafe { activation.record() }.id,
        site: activation.site.get(),
        is_compiled: activation.shadow.data.get().owner() == Owner::Jit,
    });
    out.iter_mut().zip(copies).map(|(place, copy)| *place = copy).count()
}

fn native_callee(instruction: &Instruction) -> Option<NativeCallee> {
    let kinds = seen::FUNCTION | seen::BOUND_FUNCTION | seen::CLASS | seen::OTHER;
    match (instruction.op.get(), instruction.seen.get() & kinds) {
        // SAFETY: a call's header is null or a static definition.
        (Op::Call, 0) => {
            unsafe { (instruction.list_header().get() as *const FunctionDef).as_ref() }.map(NativeCallee::Function)
        }
        (Op::Call, seen::CLASS | seen::OTHER) => Type::with_version(instruction.feedback.get())
            .filter(|class| !class.is_heap_type())
            .map(|class| NativeCallee::Class(class.to_ref())),
        _ => None,
    }
}

impl SampledActivation {
    /// The calls that it stood for, innermost first, and the native function that the innermost was in.
    /// `program_counter` is where the thread was interrupted, for the innermost activation, and otherwise zero.
    pub fn calls(&self, program_counter: usize) -> (Vec<Position>, Option<NativeCallee>) {
        let (mut calls, mut callee) = (Vec::new(), None);
        let Some(record) = Record::with_id(self.record) else { return (calls, callee) };
        let mut add = |record: &Record, instruction: &Instruction| {
            if calls.is_empty() {
                callee = native_callee(instruction);
            }
            calls.push(Position::of(record, instruction));
        };
        let mut was_in_machine_code = false;
        if self.is_compiled {
            was_in_machine_code = (tier::installed().describe_sample)(record, self.site, program_counter, &mut add);
        } else {
            let index = self.site.wrapping_sub(record.instructions.as_ptr() as usize) / size_of::<Instruction>();
            record.instructions.get(index).inspect(|instruction| add(record, instruction));
        }
        if calls.is_empty() {
            calls.push(Position { code: record.code().to_ref(), offset: 0 });
        }
        (calls, callee.filter(|_| !was_in_machine_code))
    }
}

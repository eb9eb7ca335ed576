//! Finding the handler of an exception.

use scoria_object::Traceback;
use scoria_object::prelude::*;

use super::{Flow, calls};
use crate::activation::{Running, link};
use crate::code::{Instruction, NO_REGISTER, own};
use crate::frames;
use crate::monitor::{self, Event};

/// Adds the innermost activation to the current exception's traceback, and looks for a handler there.
#[inline(never)]
pub unsafe fn raise(vm: &Vm) -> Flow {
    let (frame, exception) = (Running::top(vm), vm.take_error());
    let traceback = Traceback {
        head: Object::NEW,
        next: OptField::new(exception.traceback.take()),
        frame: frames::frame_of(frame).into(),
        last_instruction: frame.instruction().offset as i32,
        line: Cell::new(-1),
    };
    exception.traceback.set(traceback.create());
    handle(vm, frame, exception, frame.instruction(), Event::Raise)
}

#[inline(never)]
pub unsafe fn reraise(vm: &Vm, frame: Running, instruction: &Instruction) -> Flow {
    let expected = (instruction.k.get() as *const Type).as_ref();
    if expected.is_some_and(|class| frame.get(instruction.b).class().is_subtype_of(class)) {
        frame.go_to(instruction.next());
        return Flow::Resume;
    }
    let Ok(exception) = frame.acquire(instruction, instruction.b, own::B).into_ref() else {
        let Raised = vm.error(&exc::SystemError, "RERAISE needs an exception");
        return Flow::Raised;
    };
    let saved = (instruction.c.get() != NO_REGISTER).then(|| frame.get(instruction.c.get()).as_small_int()).flatten();
    let origin = saved.and_then(|index| frame.record().instructions.get(index as usize));
    handle(vm, frame, exception, origin.unwrap_or(instruction), Event::Reraise)
}

/// Goes to the handler of the activation's site, or leaves the activation as if it had stopped at `origin`.
unsafe fn handle(
    vm: &Vm,
    frame: Running,
    mut exception: Ref<BaseException>,
    origin: &Instruction,
    event: Event,
) -> Flow {
    if vm.is_monitored() {
        exception = monitor::unwinding(vm, frame, origin, monitor::raised(vm, frame, event, exception));
    }
    let record = frame.record();
    let handler = record.handler_for(frame.instruction());
    (handler.map_or(record.local_count, |handler| handler.first_dead)..record.register_count)
        .rev()
        .for_each(|register| frame.clear(register));
    if let Some(handler) = handler {
        if handler.origin != NO_REGISTER {
            frame.set(handler.origin, Value::int(record.index_of(origin) as i64));
        }
        frame.set(handler.exception, exception.into());
        frame.go_to(&record.instructions[handler.target as usize]);
        return Flow::Resume;
    }
    frame.go_to(origin);
    let flags = calls::pop(vm, frame);
    let raised = vm.restore_error(exception);
    if flags & link::ENTRY != 0 { Flow::Leave(Err(raised)) } else { Flow::Raised }
}

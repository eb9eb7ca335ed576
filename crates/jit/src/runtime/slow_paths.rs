//! Exits, polls and the releases that free.

use scoria_interp::activation::Running;
use scoria_interp::run::{self, Flow, calls};
use scoria_object::heap::{self, alloc};
use scoria_object::thread::interruptions;
use scoria_object::{Borrowed, Object, PyResult, Value, Vm};
use smallvec::SmallVec;

use super::NativeFrame;
use super::deoptimize::{Deoptimized, Stopped};
use crate::ir::{Reason, Resume};

/// Leaves compiled code at a guard. Returns what the compiled function is to return.
pub unsafe extern "C" fn exit(frame: &NativeFrame, site: usize) -> u64 {
    let vm = Vm::current();
    Running::top(vm).site.set(site);
    let stopped = Stopped::of(&Running::top(vm));
    stopped.leave(&vm.top_frame, stopped.reason());
    drop(stopped);
    continue_in_interpreter(frame, Ok(Value::none()))
}

/// Leaves compiled code after a call that raised, or during which the frame was deoptimized.
pub unsafe extern "C" fn continue_in_interpreter(frame: &NativeFrame, result: PyResult) -> u64 {
    let vm = Vm::current();
    if !frame.is_deoptimized() {
        Stopped::of(&Running::top(vm)).leave(&vm.top_frame, Reason::Exception);
    }
    let Deoptimized { resume, is_whole_call, pending } = *Box::from_raw(frame.deoptimized.get());
    let (innermost, scratch) = (Running::top(vm), std::ptr::from_ref(frame).add(1).cast());
    let instruction = innermost.instruction();
    drop(pending);
    let result = match resume {
        Resume::WithInstance => result.and_then(|result| calls::constructed(vm, innermost, instruction, &result)),
        _ => result,
    };
    let flow = match (resume, result) {
        _ if vm.has_error() => Flow::Raised,
        (Resume::At(index), _) => {
            innermost.go_to(&innermost.record().instructions[index as usize]);
            Flow::Resume
        }
        (_, Ok(result)) => run::complete(vm, innermost, instruction, result, scratch),
        (_, Err(_)) => Flow::Raised,
    };
    if is_whole_call { run::run(vm, flow).map_or(0, Value::into_word) } else { u64::from(matches!(flow, Flow::Raised)) }
}

/// Runs `work`, which may free anything, with the frame's borrowed values kept alive. Deoptimizes if one of them
/// would have been freed, or if other code ran and may have changed what the frame knows.
unsafe fn with_borrowed_kept(vm: &Vm, frame: &NativeFrame, work: impl FnOnce() -> PyResult<()>) {
    Running::top(vm).site.set(frame.activation.site.get());
    let (stopped, before) = (Stopped::of(&Running::top(vm)), interruptions());
    let mut kept: SmallVec<[Value; 8]> = SmallVec::new();
    for value in stopped.borrowed() {
        if !kept.iter().any(|other| other.word() == value.word()) {
            kept.push(Borrowed::to_value(value));
        }
    }
    let has_raised = work().is_err();
    if frame.is_deoptimized() {
        return;
    }
    if has_raised || interruptions() != before {
        stopped.leave(&vm.top_frame, Reason::Interrupted);
    } else if kept.iter().any(|value| value.as_object().is_some_and(Object::is_unique)) {
        stopped.leave(&vm.top_frame, Reason::Borrow);
    } else if stopped.reason() == Reason::Borrow {
        // Nothing went wrong, but this path is too slow to be the usual one.
        stopped.unit.note_exit(stopped.site, Reason::Borrow, None);
    }
}

pub unsafe extern "C" fn poll(frame: &NativeFrame) {
    let vm = Vm::current();
    with_borrowed_kept(vm, frame, || vm.poll());
}

/// A release that was not expected to free has brought the count to zero.
pub unsafe extern "C" fn free_rarely(frame: &NativeFrame, object: *mut Object) {
    (*object).retain();
    with_borrowed_kept(Vm::current(), frame, || {
        drop(Value::from_word(object as u64));
        Ok(())
    });
}

/// Frees an object that nothing is borrowed from. The frame has named its site.
pub unsafe extern "C" fn free_often(object: *mut Object, frame: &NativeFrame) {
    let before = interruptions();
    heap::dealloc(object);
    if interruptions() != before && !frame.is_deoptimized() {
        let link = &Vm::current().top_frame;
        Stopped::of(&*link.get()).leave(link, Reason::Interrupted);
    }
}

/// Puts a block on the empty free list for `size`. Once the arena is full the block is the system's, which may be on a
/// list only because the caller takes it off at once.
pub unsafe extern "C" fn refill(_: &NativeFrame, size: usize) {
    let block = alloc::allocate(size).as_ptr();
    block.cast::<*mut u8>().write(alloc::free_list(size).replace(block));
}

pub extern "C" fn make_room_to_track(_: &NativeFrame) {
    heap::tracking::make_room();
}

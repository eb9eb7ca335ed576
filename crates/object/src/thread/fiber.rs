//! Several native stacks for one thread, of which it runs one at a time.
//!
//! The thread keeps its one [`Vm`], since C and compiled code hold its address. What in it belongs to a stack is
//! swapped with a spare `Vm`, where everything that walks stacks still finds it.

use std::cell::{Cell, LazyCell, RefCell};

use super::{Vm, note_interruption, stack_pointer};
use crate::Global;
use crate::heap::Trashcan;

/// As much as a thread gets. Only the pages that are used cost memory.
const STACK_SIZE: usize = 8 << 20;
const GUARD_SIZE: usize = 64 << 10;

static SPARES: Global<LazyCell<RefCell<foldhash::HashSet<*const Vm>>>> = Global::new(LazyCell::new(RefCell::default));

/// Every thread's state, and that of each stack that is not running. Use them before the GIL is next released.
pub fn stacks<'a>() -> impl Iterator<Item = &'a Vm> {
    // SAFETY: a fiber takes its state off the list before it is freed.
    let spares: Vec<_> = SPARES.borrow().iter().map(|&spare| unsafe { &*spare }).collect();
    super::threads().chain(spares)
}

pub struct Fiber {
    /// Empty while the fiber runs.
    parked: Box<Vm>,
    pointer: Cell<usize>,
    trashcan: Cell<Trashcan>,
    /// The lowest address of the mapping, or zero for the thread's own stack.
    mapping: usize,
}

/// Saves the registers that a call preserves, and the stack pointer at `from`. Then returns on the stack `to`.
#[unsafe(naked)]
unsafe extern "C" fn change_stack(from: *mut usize, to: usize) {
    std::arch::naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp; mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret"
    )
}

impl Fiber {
    /// A place for the thread's own stack to wait in.
    pub fn for_this_thread() -> Self {
        let parked = Vm::for_this_thread();
        SPARES.borrow_mut().insert(&raw const *parked);
        Self { parked, pointer: Cell::new(0), trashcan: Cell::default(), mapping: 0 }
    }

    /// A new stack, or `None` if the system has no room for one.
    pub fn with_own_stack() -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: a new anonymous mapping disturbs nothing, and the guard is its lowest part.
        unsafe {
            let mapping =
                libc::mmap(std::ptr::null_mut(), STACK_SIZE, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            let mut fiber = (mapping != libc::MAP_FAILED).then(Self::for_this_thread)?;
            fiber.mapping = mapping as usize;
            (libc::mprotect(mapping, GUARD_SIZE, libc::PROT_NONE) == 0).then_some(fiber)
        }
    }

    /// Makes the next switch to this fiber call `entry`, which must end by switching away for good.
    ///
    /// # Safety
    /// The fiber has its own stack, with no calls in progress on it.
    pub unsafe fn start_with(&self, vm: &Vm, entry: extern "C" fn() -> !) {
        let (top, parked) = (self.mapping + STACK_SIZE, &*self.parked);
        // Six registers, the entry, and a null return address that ends any walk of the stack.
        ((top - 64) as *mut [usize; 8]).write([0, 0, 0, 0, 0, 0, entry as usize, 0]);
        self.pointer.set(top - 64);
        self.trashcan.take();
        parked.set_stack(self.mapping + GUARD_SIZE, STACK_SIZE - GUARD_SIZE);
        parked.stack_base.set(top);
        parked.parked_at.set(top);
        parked.calls_left.set(vm.calls_left.get());
        parked.handling.set(&raw const vm.own_handling);
    }

    /// The state of the stack while it is not running, for reading its frames.
    pub fn parked(&self) -> &Vm {
        &self.parked
    }

    /// Runs `to` until something switches back to `from`.
    ///
    /// # Safety
    /// `from` is the running fiber, and `to` one of the same thread that is waiting. Both stay where they are until the
    /// stack has changed.
    pub unsafe fn switch(vm: &Vm, from: *const Self, to: *const Self) {
        let (from, to) = (&*from, &*to);
        note_interruption();
        vm.parked_at.set(stack_pointer());
        vm.swap_stack(&from.parked);
        vm.swap_stack(&to.parked);
        vm.set_monitored(vm.is_monitored(), vm.is_traced());
        from.trashcan.set(to.trashcan.take().install());
        change_stack(from.pointer.as_ptr(), to.pointer.get());
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        SPARES.borrow_mut().remove(&(&raw const *self.parked));
        if self.mapping != 0 {
            // SAFETY: the fiber owns the mapping, and is not dropped with calls in progress.
            unsafe { libc::munmap(self.mapping as _, STACK_SIZE) };
        }
    }
}

impl Vm {
    fn swap_stack(&self, other: &Self) {
        macro_rules! swap {
            ($($field:ident)*) => { $(self.$field.swap(&other.$field);)* };
        }
        swap!(top_frame calls_left stack_limit usual_compiled_stack_limit data_top data_limit data_chunks handling);
        swap!(stack_base parked_at in_repr in_monitor_callback);
        self.own_handling.exception.set(other.own_handling.exception.replace(self.own_handling.exception.take()));
    }
}

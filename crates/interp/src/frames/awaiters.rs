//! The await stack: the call stack, with the suspended tasks that wait for the running one.
//!
//! Within a task, a running coroutine's awaiter is simply its caller. Between tasks the links are asyncio's own, so
//! awaiting costs nothing extra and nothing more is kept alive.

use scoria_object::prelude::*;
use scoria_object::thread::Hook;

use super::{CallSite, Position, activations, calls_of};
use crate::generator::Resumable;

/// Gives the coroutine of the thread's running task, then that of the task which awaits it, and so on.
/// It must run no Python code.
pub static TASK_CHAIN: Global<Hook<TaskChain>> = Global::new(Hook::unset());
type TaskChain = fn(&Vm) -> Vec<Value>;

#[derive(Default)]
pub struct Awaiters {
    /// The address of the running task's outermost activation.
    pub awaited: usize,
    /// Innermost first.
    pub calls: Vec<Position>,
}

impl Awaiters {
    pub fn of(vm: &Vm) -> Self {
        let chain = TASK_CHAIN.try_get().map(|chain| chain(vm)).unwrap_or_default();
        let Some((running, waiting)) = chain.split_first() else { return Self::default() };
        let mut calls = Vec::new();
        for coroutine in waiting {
            let (outermost, mut next) = (calls.len(), Some(coroutine.clone()));
            while let Some(awaitable) = next
                && let Some(core) = Resumable::behind(&awaitable)
                && let Some(site) = core.suspended_at()
            {
                calls.push(site);
                next = core.delegate();
            }
            calls[outermost..].reverse();
        }
        Self { awaited: Resumable::of(running).map_or(0, Resumable::activation_address), calls }
    }
}

/// As [`super::call_stack`], with the running task's awaiters between it and the event loop.
pub fn await_stack(vm: &Vm) -> Vec<Position> {
    let (mut awaiters, mut stack) = (Awaiters::of(vm), Vec::new());
    for activation in activations(vm) {
        stack.extend(calls_of(activation).into_iter().map(CallSite::position));
        if activation.0 as usize == awaiters.awaited {
            stack.append(&mut awaiters.calls);
        }
    }
    stack
}

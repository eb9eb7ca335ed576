//! `_queue`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use scoria_object::builtin::mixins::generic;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_queue",
    doc: "A simple queue between threads.",
    classes: &[SimpleQueue::class],
    initialize: |vm, module| EMPTY.class(vm).map(|class| module.add_class(class)),
    ..ModuleDef::EMPTY
};

static EMPTY: ModuleError = ModuleError::new("_queue.Empty", &exc::Exception);

/// How long the main thread sleeps between checks for signals, which do not interrupt its wait.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// An unbounded first-in, first-out queue. `put` never blocks, so it is safe in finalizers and signal handlers.
#[class(name = "_queue.SimpleQueue", subclassable, weakref, methods(queue_methods, generic))]
#[derive(Default)]
struct SimpleQueue {
    head: Object,
    items: RefCell<VecDeque<Value>>,
    #[untraced]
    waiters: RefCell<VecDeque<Arc<SyncSender<()>>>>,
}

impl SimpleQueue {
    fn wake_one(&self) {
        self.waiters.borrow_mut().pop_front().map(|waiter| waiter.try_send(()));
    }

    fn wait(&self, vm: &Vm, limit: Duration) {
        let (sender, receiver) = sync_channel(1);
        let waiter = Arc::new(sender);
        self.waiters.borrow_mut().push_back(waiter.clone());
        vm.allow_threads(move || receiver.recv_timeout(limit).is_ok());
        self.waiters.borrow_mut().retain(|other| !Arc::ptr_eq(other, &waiter));
    }
}

#[methods]
mod queue_methods {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult<Ref<SimpleQueue>> {
        if class.slot(slots::INIT).is_none() && !args.all().is_empty() {
            return raise!(vm, TypeError, "SimpleQueue() takes no arguments");
        }
        Ok(SimpleQueue::default().create_as(class))
    }

    /// Add an item. The other arguments are ignored, since the queue is never full.
    #[method("(item, block=True, timeout=None)")]
    fn put(vm: &Vm, queue: &SimpleQueue, item: Value, _: bool, _: Option<&Value>) -> PyResult<()> {
        put_nowait(vm, queue, item)
    }

    /// Add an item.
    #[method("(item)")]
    fn put_nowait(vm: &Vm, queue: &SimpleQueue, item: Value) -> PyResult<()> {
        let reserved = queue.items.borrow_mut().try_reserve(1);
        reserved.or_raise(vm)?;
        queue.items.borrow_mut().push_back(item);
        queue.wake_one();
        Ok(())
    }

    /// Take the oldest item. If there is none, wait for up to `timeout` seconds, unless `block` is false, and raise Empty.
    #[method("(block=True, timeout=None)")]
    fn get(vm: &Vm, queue: &SimpleQueue, block: bool, timeout: Option<&Value>) -> PyResult {
        let patience = match timeout.filter(|_| block).map(|timeout| vm.to_f64(timeout)).transpose()? {
            Some(seconds @ 0.0..) => Duration::try_from_secs_f64(seconds)
                .or_else(|_| raise!(vm, OverflowError, "timeout value is too large"))?,
            Some(_) => return raise!(vm, ValueError, "'timeout' must be a non-negative number"),
            None if block => Duration::MAX,
            None => Duration::ZERO,
        };
        let mut started = None;
        loop {
            if let Some(item) = queue.items.borrow_mut().pop_front() {
                return Ok(item);
            }
            let remaining = patience.saturating_sub(started.get_or_insert_with(Instant::now).elapsed());
            if remaining.is_zero() {
                return Err(vm.error_with(EMPTY.class(vm)?, &[]));
            }
            queue.wait(vm, if vm.is_main_thread() { remaining.min(SIGNAL_INTERVAL) } else { remaining });
            // A wake-up that this thread will not use belongs to another.
            vm.check_signals().inspect_err(|_| queue.wake_one())?;
        }
    }

    /// Take the oldest item, or raise Empty.
    #[method]
    fn get_nowait(vm: &Vm, queue: &SimpleQueue) -> PyResult {
        get(vm, queue, false, None)
    }

    /// Return whether there are no items.
    #[method]
    fn empty(queue: &SimpleQueue) -> bool {
        queue.items.borrow().is_empty()
    }

    /// Return the number of items.
    #[method]
    fn qsize(queue: &SimpleQueue) -> usize {
        queue.items.borrow().len()
    }
}

//! Starting threads and waiting for them.

#![expect(unsafe_code)]

use std::collections::BTreeMap;
use std::os::unix::thread::JoinHandleExt;
use std::time::Duration;

use scoria_object::RUNTIME;
use scoria_object::prelude::*;

use super::futex::Futex;

const DEFAULT_STACK_SIZE: usize = 16 << 20;

/// Zero for the default.
pub static STACK_SIZE: Global<Cell<usize>> = Global::new(Cell::new(0));
/// The threads started here that are running now.
pub static RUNNING_COUNT: Global<Cell<usize>> = Global::new(Cell::new(0));
/// Every handle that has been started and not finished, by its address.
static UNFINISHED: Global<RefCell<BTreeMap<usize, Ref<Handle>>>> = Global::new(RefCell::new(BTreeMap::new()));

/// A thread that can be waited for.
#[class(name = "_thread._ThreadHandle", methods(handle_methods))]
#[derive(Default)]
pub struct Handle {
    head: Object,
    /// Zero until the thread has been started.
    #[member(readonly)]
    pub ident: Cell<u64>,
    is_done: Cell<bool>,
    delays_exit: Cell<bool>,
    /// Held while the thread runs.
    #[untraced]
    running: Futex,
}

struct Job {
    handle: Ref<Handle>,
    function: Value,
    positional: Ref<Tuple>,
    keywords: Option<Ref<Dict>>,
}

/// A job on its way to a new thread. It is never dropped there, since that thread lacks the GIL at first.
struct Parcel(*mut Job);

// SAFETY: the job is opened only under the GIL.
unsafe impl Send for Parcel {}

impl Parcel {
    fn run(self) {
        scoria_object::thread::run_thread(|vm| {
            // SAFETY: the pointer came from a box, and a parcel runs once.
            let Job { handle, function, positional, keywords } = *unsafe { Box::from_raw(self.0) };
            RUNNING_COUNT.update(|count| count + 1);
            if vm.call_with_dict(&function, &positional, keywords.as_deref()).catch(vm, &exc::SystemExit).is_err() {
                vm.report_unraisable("Exception ignored in thread started by", Some(&function));
            }
            drop((function, positional, keywords));
            vm.locals.clear();
            vm.context.clear();
            RUNNING_COUNT.update(|count| count.saturating_sub(1));
            handle.finish();
        });
    }
}

impl Handle {
    /// Records that the thread `ident` is running.
    pub fn attach(&self, ident: u64) {
        self.ident.set(ident);
        self.running.try_acquire();
        UNFINISHED.borrow_mut().insert(self.address(), self.to_ref());
    }

    pub fn start(
        &self,
        vm: &Vm,
        function: Value,
        positional: Ref<Tuple>,
        keywords: Option<Ref<Dict>>,
        daemon: bool,
    ) -> PyResult<()> {
        if RUNTIME.finalizing.get() {
            return raise!(vm, PythonFinalizationError, "can't create new thread at interpreter shutdown");
        }
        if self.ident.get() != 0 {
            return raise!(vm, RuntimeError, "thread already started");
        }
        let job = Box::into_raw(Box::new(Job { handle: self.to_ref(), function, positional, keywords }));
        let (parcel, size) =
            (Parcel(job), Some(STACK_SIZE.get()).filter(|&size| size != 0).unwrap_or(DEFAULT_STACK_SIZE));
        let Ok(thread) = std::thread::Builder::new().stack_size(size).spawn(move || parcel.run()) else {
            // SAFETY: no thread was started, so nothing else has the pointer.
            drop(unsafe { Box::from_raw(job) });
            return raise!(vm, RuntimeError, "can't start new thread");
        };
        self.delays_exit.set(!daemon);
        self.attach(thread.as_pthread_t());
        Ok(())
    }

    fn finish(&self) {
        if !self.is_done.replace(true) {
            self.running.release();
        }
        UNFINISHED.borrow_mut().remove(&self.address());
    }

    fn wait(&self, vm: &Vm, timeout: Option<Duration>) -> PyResult<()> {
        match self.ident.get() {
            0 => return raise!(vm, RuntimeError, "thread not started"),
            _ if self.is_done.get() => return Ok(()),
            ident if ident == vm.ident.get() => return raise!(vm, RuntimeError, "Cannot join current thread"),
            _ if RUNTIME.finalizing.get() => {
                return raise!(vm, PythonFinalizationError, "cannot join thread at interpreter shutdown");
            }
            _ => {}
        }
        if self.running.acquire(vm, timeout)? {
            // Wakes the next thread that is waiting too.
            self.running.release();
        }
        Ok(())
    }
}

/// Waits for every other thread that is not a daemon.
pub fn join_all(vm: &Vm) -> PyResult<()> {
    let is_awaited = |handle: &&Ref<Handle>| {
        handle.delays_exit.get() && !handle.is_done.get() && handle.ident.get() != vm.ident.get()
    };
    std::iter::from_fn(|| UNFINISHED.borrow().values().find(is_awaited).cloned())
        .try_for_each(|handle| handle.wait(vm, None))
}

/// For the child of a fork, in which only the calling thread is left.
pub fn forget_other_threads() {
    let handles = UNFINISHED.borrow().clone();
    handles.values().filter(|handle| handle.ident.get() != super::current_ident()).for_each(|handle| handle.finish());
    RUNNING_COUNT.set(0);
}

#[methods]
mod handle_methods {
    #[new("()")]
    fn new(_: &Type) -> Ref<Handle> {
        Handle::default().create()
    }

    /// Wait until the thread ends or the timeout passes.
    #[method("(timeout=None, /)")]
    fn join(vm: &Vm, this: &Handle, timeout: Option<f64>) -> PyResult<()> {
        this.wait(vm, crate::thread::lock::to_timeout(vm, timeout.unwrap_or(-1.0))?)
    }

    /// Say whether the thread has ended.
    #[method]
    fn is_done(this: &Handle) -> bool {
        this.is_done.get()
    }

    #[method]
    fn _set_done(vm: &Vm, this: &Handle) -> PyResult<()> {
        if this.ident.get() == 0 {
            return raise!(vm, RuntimeError, "thread not started");
        }
        this.finish();
        Ok(())
    }

    #[slot]
    fn __repr__(this: &Handle) -> String {
        format!("<_thread._ThreadHandle object: ident={}>", this.ident.get())
    }
}

//! Each thread's running loop and current task, and the tasks that exist.

use scoria_object::Set;
use scoria_object::prelude::*;

use super::call_library;
use super::future::Future;
use super::task::Task;

#[class(name = "_asyncio.Running")]
#[derive(Default)]
pub struct Running {
    head: Object,
    event_loop: OptField,
    task: OptField,
}

impl Running {
    fn find(vm: &Vm) -> Option<Ref<Self>> {
        vm.locals.get_str(intern!("asyncio"))?.into_ref().ok()
    }

    fn of(vm: &Vm) -> Ref<Self> {
        Self::find(vm).unwrap_or_else(|| {
            let running = Self::default().create();
            vm.locals.set_str(intern!("asyncio"), running.clone());
            running
        })
    }

    fn runs(&self, event_loop: &Value) -> bool {
        self.event_loop.get().is_some_and(|own| own.is(event_loop))
    }

    /// The calling thread's state, which must be running `event_loop`.
    pub fn with_loop(vm: &Vm, event_loop: &Value) -> PyResult<Ref<Self>> {
        match Self::find(vm) {
            Some(running) if running.runs(event_loop) => Ok(running),
            _ => raise!(vm, RuntimeError, "{} is not the running loop", vm.repr(event_loop)?),
        }
    }

    pub fn enter(&self, vm: &Vm, task: &Value) -> PyResult<()> {
        if let Some(other) = self.task.get() {
            let (task, other) = (vm.repr(task)?, vm.repr(&other)?);
            return raise!(
                vm,
                RuntimeError,
                "Cannot enter into task {task} while another task {other} is being executed."
            );
        }
        self.swap(vm, Some(task.clone()));
        Ok(())
    }

    pub fn swap(&self, vm: &Vm, task: Option<Value>) -> Option<Value> {
        vm.settle_sample();
        self.task.replace(task)
    }
}

/// See [`scoria_interp::frames::TASK_CHAIN`]. Tasks can wait for each other in a circle, which is followed once.
pub fn task_chain(vm: &Vm) -> Vec<Value> {
    let current = Running::find(vm).and_then(|running| running.task.get());
    let mut seen = foldhash::HashSet::default();
    std::iter::successors(current, |future| future.downcast::<Future>()?.first_waiter())
        .take_while(|future| seen.insert(future.word()))
        .map(|future| future.downcast::<Task>().map(|task| task.coroutine.get()).unwrap_or_default())
        .collect()
}

/// The native tasks that are not done, uncounted. Each knows its position, and leaves before it is freed.
static TASKS: Global<RefCell<Vec<*const Task>>> = Global::new(RefCell::new(Vec::new()));
/// Tasks of other classes: a `WeakSet` of the scheduled ones, and a `set` of those in their first, eager step.
static SCHEDULED: Global<OptField> = Global::new(OptField::empty());
static EAGER: Global<OptField<Ref<Set>>> = Global::new(OptField::empty());

#[expect(unsafe_code)]
fn listed<'a>(task: *const Task) -> &'a Task {
    // SAFETY: a task takes itself off the list when it is dropped, at the latest.
    unsafe { &*task }
}

impl Task {
    pub fn register(&self) {
        if self.position.get().is_none() {
            self.position.set(Some(TASKS.borrow().len() as u32));
            TASKS.borrow_mut().push(self);
        }
    }

    pub fn unregister(&self) {
        let Some(position) = self.position.take() else { return };
        let mut tasks = TASKS.borrow_mut();
        tasks.swap_remove(position as usize);
        tasks.get(position as usize).inspect(|&&moved| listed(moved).position.set(Some(position)));
    }
}

/// The child of a fork has no running loop, and so no tasks.
pub fn forget_tasks() {
    TASKS.take().into_iter().for_each(|task| listed(task).position.set(None));
    Running::of(Vm::current()).task.clear();
}

fn scheduled(vm: &Vm) -> PyResult {
    if !SCHEDULED.is_set() {
        SCHEDULED.set(call_library(vm, "weakref", "WeakSet", &[])?);
    }
    Ok(SCHEDULED.get_or_none())
}

/// Adds a task of another class to `set`, or discards it.
fn track(vm: &Vm, task: &Value, set: impl FnOnce() -> PyResult, method: &Str) -> PyResult<()> {
    match task.downcast::<Task>() {
        Some(task) if method == "add" => task.register(),
        Some(task) => task.unregister(),
        None => drop(vm.call_method(&set()?, method, std::slice::from_ref(task))?),
    }
    Ok(())
}

fn eager() -> PyResult {
    Ok(EAGER.get_or_init(Set::new).into())
}

/// The loop of a future of any class.
pub fn loop_of(vm: &Vm, future: &Value) -> PyResult {
    match vm.lookup_attr(future, intern!("get_loop"))? {
        Some(get_loop) => vm.call(&get_loop, &[]),
        None => vm.get_attr(future, intern!("_loop")),
    }
}

#[methods]
pub mod functions {
    /// Return this thread's running loop, or None.
    #[function]
    fn _get_running_loop(vm: &Vm) -> Option<Value> {
        Running::find(vm)?.event_loop.get()
    }

    /// Say which loop this thread is running.
    #[function("(loop, /)")]
    fn _set_running_loop(vm: &Vm, event_loop: &Value) {
        Running::of(vm).event_loop.set(event_loop.non_none().cloned());
    }

    /// Return this thread's running loop, which there must be.
    #[function]
    fn get_running_loop(vm: &Vm) -> PyResult {
        _get_running_loop(vm).ok_or_else(|| vm.error(&exc::RuntimeError, "no running event loop"))
    }

    /// Return this thread's running loop, or else the one that was set for it.
    #[function]
    pub fn get_event_loop(vm: &Vm) -> PyResult {
        let policy = || call_library(vm, "asyncio.events", "_get_event_loop_policy", &[]);
        _get_running_loop(vm).map_or_else(|| vm.call_method(&policy()?, intern!("get_event_loop"), &[]), Ok)
    }

    /// Return the task that a loop is running, or None.
    #[function("(loop=None)")]
    fn current_task(vm: &Vm, event_loop: Option<Value>) -> PyResult<Option<Value>> {
        let event_loop = event_loop.map_or_else(|| get_running_loop(vm), Ok)?;
        let running = |vm: &Vm| Running::find(vm).filter(|running| running.runs(&event_loop));
        Ok(running(vm)
            .or_else(|| scoria_object::thread::threads().find_map(running))
            .and_then(|running| running.task.get()))
    }

    /// Return the set of a loop's tasks that are not done.
    #[function("(loop=None)")]
    fn all_tasks(vm: &Vm, event_loop: Option<Value>) -> PyResult<Ref<Set>> {
        let event_loop = event_loop.map_or_else(|| get_running_loop(vm), Ok)?;
        // One with no references is waiting its turn to be freed.
        let living =
            |&task: &*const Task| Some(listed(task)).filter(|task| task.header().count() > 0).map(Task::to_value);
        let mut candidates: Vec<_> = TASKS.borrow().iter().filter_map(living).collect();
        for others in [EAGER.get().map(Value::from), SCHEDULED.get()].into_iter().flatten() {
            candidates.extend(vm.collect(&others)?);
        }
        let found = Set::new();
        for task in candidates {
            if loop_of(vm, &task)?.is(&event_loop) && !vm.truth(&vm.call_method(&task, intern!("done"), &[])?)? {
                found.add(vm, &task)?;
            }
        }
        Ok(found)
    }

    /// Have `all_tasks` report a task.
    #[function("(task)")]
    fn _register_task(vm: &Vm, task: &Value) -> PyResult<()> {
        track(vm, task, || scheduled(vm), intern!("add"))
    }

    /// Undo `_register_task`.
    #[function("(task)")]
    fn _unregister_task(vm: &Vm, task: &Value) -> PyResult<()> {
        track(vm, task, || scheduled(vm), intern!("discard"))
    }

    /// Have `all_tasks` report a task during its first, eager step.
    #[function("(task)")]
    fn _register_eager_task(vm: &Vm, task: &Value) -> PyResult<()> {
        track(vm, task, eager, intern!("add"))
    }

    /// Undo `_register_eager_task`.
    #[function("(task)")]
    fn _unregister_eager_task(vm: &Vm, task: &Value) -> PyResult<()> {
        track(vm, task, eager, intern!("discard"))
    }

    /// Make a task the current one, where there is none.
    #[function("(loop, task)")]
    fn _enter_task(vm: &Vm, event_loop: &Value, task: &Value) -> PyResult<()> {
        Running::with_loop(vm, event_loop)?.enter(vm, task)
    }

    /// Undo `_enter_task`.
    #[function("(loop, task)")]
    fn _leave_task(vm: &Vm, event_loop: &Value, task: &Value) -> PyResult<()> {
        let running = Running::with_loop(vm, event_loop)?;
        let current = running.task.get_or_none();
        if !current.is(task) {
            return raise!(
                vm,
                RuntimeError,
                "Invalid attempt to leave task {} while task {} is entered.",
                vm.repr(task)?,
                vm.repr(&current)?
            );
        }
        running.swap(vm, None);
        Ok(())
    }

    /// Make a task, or None, the current one, and return the one that was.
    #[function("(loop, task)")]
    fn _swap_current_task(vm: &Vm, event_loop: &Value, task: &Value) -> PyResult<Option<Value>> {
        Ok(Running::with_loop(vm, event_loop)?.swap(vm, task.non_none().cloned()))
    }
}

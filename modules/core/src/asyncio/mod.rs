//! `_asyncio`: futures, tasks, and what each thread's event loop is doing.

mod future;
mod running;
mod step;
mod task;

use std::cell::OnceCell;

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_asyncio",
    doc: "Futures and tasks for asyncio.",
    tables: &[&running::functions::TABLE, &future::functions::TABLE],
    classes: &[future::Future::class, task::Task::class],
    initialize: |_, _| {
        scoria_object::thread::on_fork_in_child(|_| running::forget_tasks());
        scoria_interp::frames::TASK_CHAIN.install(running::task_chain);
        Ok(())
    },
};

/// Something of the `asyncio` package's. It is fetched on first use, since that package imports this module.
struct Imported(&'static str, &'static str, Global<OnceCell<Value>>);

static CANCELLED_ERROR: Imported = Imported::new("asyncio.exceptions", "CancelledError");
static INVALID_STATE_ERROR: Imported = Imported::new("asyncio.exceptions", "InvalidStateError");

impl Imported {
    const fn new(module: &'static str, name: &'static str) -> Self {
        Self(module, name, Global::new(OnceCell::new()))
    }

    fn get(&self, vm: &Vm) -> PyResult<&Value> {
        if let Some(value) = self.2.get() {
            return Ok(value);
        }
        let value = vm.import_from(self.0, self.1)?;
        Ok(self.2.get_or_init(|| value))
    }

    fn class(&self, vm: &Vm) -> PyResult<&Type> {
        scoria_object::native::receiver(vm, self.get(vm)?)
    }
}

fn invalid_state<T>(vm: &Vm, message: impl std::fmt::Display) -> PyResult<T> {
    Err(vm.error(INVALID_STATE_ERROR.class(vm)?, message))
}

fn call_library(vm: &Vm, module: &str, function: &str, arguments: &[Value]) -> PyResult {
    vm.call(&vm.import_from(module, function)?, arguments)
}

/// `receiver.method(*arguments[:-1], context=arguments[-1])`.
fn call_in_context(vm: &Vm, receiver: &Value, method: &Str, arguments: &[Value]) -> PyResult<()> {
    static KEYWORDS: Global<OnceCell<Ref<Tuple>>> = Global::new(OnceCell::new());
    let args = Args::with_keywords(arguments, Some(KEYWORDS.get_or_init(|| tuple![intern!("context")])));
    vm.get_method(receiver, method)?.call(vm, receiver, args).map(drop)
}

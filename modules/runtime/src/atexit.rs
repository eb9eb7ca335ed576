//! `atexit`: functions to call when the program ends.

use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "atexit",
    doc: "Register functions to be called when the program ends normally.",
    tables: &[&functions::TABLE],
    ..ModuleDef::EMPTY
};

#[derive(Clone)]
struct Callback {
    function: Value,
    arguments: Ref<Tuple>,
    keywords: Ref<Dict>,
}

static CALLBACKS: Global<RefCell<Vec<Callback>>> = Global::new(RefCell::new(Vec::new()));

fn snapshot() -> Vec<Callback> {
    CALLBACKS.borrow().clone()
}

pub use functions::run;

#[methods]
mod functions {
    /// Call `func(*args, **kwargs)` at exit, before the functions registered earlier. Returns `func`.
    #[function("(func, /, *args, **kwargs)")]
    fn register(vm: &Vm, args: Args<'_>) -> PyResult {
        let Some((function, rest)) = args.split_first() else {
            return raise!(vm, TypeError, "register() takes at least 1 argument (0 given)");
        };
        if !function.is_callable() {
            return raise!(vm, TypeError, "the first argument must be callable");
        }
        let (arguments, keywords) = (Tuple::from_slice(&rest), rest.kwargs().to_dict());
        CALLBACKS.borrow_mut().push(Callback { function: function.clone(), arguments, keywords });
        Ok(function.clone())
    }

    /// Cancel every call of `func` at exit.
    #[function("(func, /)")]
    fn unregister(vm: &Vm, function: &Value) -> PyResult<()> {
        for callback in snapshot() {
            if vm.is_or_equals(function, &callback.function)? {
                // The snapshot holds the last references, so no finalizer runs while the list is borrowed.
                CALLBACKS.borrow_mut().retain(|other| other.keywords.address() != callback.keywords.address());
            }
        }
        Ok(())
    }

    #[function("()", name = "_run_exitfuncs")]
    pub fn run(vm: &Vm) {
        for Callback { function, arguments, keywords } in snapshot().into_iter().rev() {
            if vm.call_with_dict(&function, &arguments, Some(&keywords)).is_err() {
                vm.report_unraisable("Exception ignored in atexit callback", Some(&function));
            }
        }
        _clear();
    }

    #[function("()")]
    fn _clear() {
        drop(CALLBACKS.take());
    }

    #[function("()")]
    fn _ncallbacks() -> usize {
        CALLBACKS.borrow().len()
    }
}

//! `greenlet`. It is built in because the wheel of that name reads CPython's private frames.

#![deny(unsafe_code)]

mod switching;

use scoria_interp::Frame;
use scoria_object::builtin::module_error::ModuleError;
use scoria_object::prelude::*;
use switching::{Greenlet, Message, State, current};

pub static MODULES: &[&ModuleDef] = &[&MODULE];

static MODULE: ModuleDef = ModuleDef {
    name: "greenlet",
    doc: "Coroutines that switch between whole call stacks.",
    tables: &[&functions::TABLE],
    classes: &[Greenlet::class],
    initialize: |vm, module| {
        // The release whose interface this has.
        module.add("__version__", "3.3.0");
        ["GREENLET_USE_CONTEXT_VARS", "GREENLET_USE_GC", "GREENLET_USE_TRACING"]
            .into_iter()
            .for_each(|name| module.add(name, true));
        module.add("error", ERROR.class(vm)?);
        module.add("GreenletExit", EXIT.class(vm)?);
        module.add("_C_API", scoria_capi::greenlet_capsule([Greenlet::class(), ERROR.class(vm)?, EXIT.class(vm)?]));
        for name in ["getcurrent", "settrace", "gettrace", "error", "GreenletExit"] {
            Greenlet::class().dict().define(name, module.dict().get_str(&Str::intern(name)));
        }
        Ok(())
    },
};

static ERROR: ModuleError = ModuleError::new("greenlet.error", &exc::Exception);
static EXIT: ModuleError = ModuleError::new("greenlet.GreenletExit", &exc::BaseExceptionType);

fn trace_function(vm: &Vm) -> Option<Value> {
    vm.locals.get_str(intern!("greenlet.trace")).filter(|function| !function.is_none())
}

#[methods]
mod functions {
    /// Return the greenlet that is running.
    #[function]
    fn getcurrent(vm: &Vm) -> Ref<Greenlet> {
        current(vm)
    }

    /// Set the function that this thread calls after each switch, and return the previous one.
    #[function("(callback, /)")]
    fn settrace(vm: &Vm, callback: Value) -> Option<Value> {
        let previous = trace_function(vm);
        vm.locals.set_str(intern!("greenlet.trace"), callback);
        previous
    }

    /// Return the function that `settrace` was given.
    #[function]
    fn gettrace(vm: &Vm) -> Option<Value> {
        trace_function(vm)
    }
}

#[methods]
mod greenlet_methods {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, _: Args<'_>) -> Ref<Greenlet> {
        Greenlet::unstarted(current(vm)).create_as(class)
    }

    #[init("(run=<unrepresentable>, parent=None)")]
    fn init(vm: &Vm, this: &Greenlet, run: Option<&Value>, parent: Option<&Value>) -> PyResult<()> {
        run.map_or(Ok(()), |_| set_run(vm, this, run))?;
        parent.map_or(Ok(()), |_| set_parent(vm, this, parent))
    }

    /// Run this greenlet until something switches back, and return what that passes.
    #[method("(*args, **kwargs)")]
    fn switch(vm: &Vm, this: &Greenlet, positional: &[Value], keywords: Kwargs<'_>) -> PyResult {
        let keywords = (!keywords.is_empty()).then(|| keywords.to_dict());
        this.send(vm, Message::Values(Tuple::from_slice(positional), keywords))
    }

    /// Switch to this greenlet and raise an exception there.
    #[method("(typ=<unrepresentable>, val=None, tb=None, /)")]
    fn throw(
        vm: &Vm,
        this: &Greenlet,
        kind: Option<Value>,
        value: Option<&Value>,
        traceback: Option<Value>,
    ) -> PyResult {
        let Ok(traceback) = traceback.map(Value::into_ref::<scoria_object::Traceback>).transpose() else {
            return raise!(vm, TypeError, "throw() third argument must be a traceback object");
        };
        let kind = kind.map_or_else(|| EXIT.class(vm).map(IntoValue::into_value), Ok)?;
        let exception = match (kind.downcast::<Type>().filter(|class| class.extends::<BaseException>()), value) {
            (Some(class), Some(value))
                if let Some(given) = value.downcast::<BaseException>()
                    && value.class().is_subtype_of(class) =>
            {
                given.to_ref()
            }
            (Some(class), Some(value)) => {
                vm.new_exception(class, value.downcast::<Tuple>().map_or(std::slice::from_ref(value), Tuple::as_slice))?
            }
            (Some(class), None) => vm.new_exception(class, &[])?,
            (None, Some(_)) if kind.is_a::<BaseException>() => {
                return raise!(vm, TypeError, "instance exception may not have a separate value");
            }
            (None, _) => kind.clone().into_ref().or_else(|other| {
                raise!(vm, TypeError, "exceptions must be classes, or instances, not {}", other.type_name())
            })?,
        };
        traceback.into_iter().for_each(|traceback| exception.traceback.set(traceback));
        this.send(
            vm,
            if this.state() == State::Dead {
                Message::after_death(vm, Err(exception))
            } else {
                Message::Error(exception)
            },
        )
    }

    #[slot]
    fn __bool__(this: &Greenlet) -> bool {
        this.state() == State::Active
    }

    /// A greenlet that nothing can switch to any more is unwound.
    #[slot]
    fn __del__(vm: &Vm, this: &Greenlet) -> PyResult<()> {
        if this.state() != State::Active || !this.parent().is_set() || !this.shares_thread_with(&current(vm)) {
            return Ok(());
        }
        let parent = this.parent().replace(current(vm));
        let outcome = throw(vm, this, None, None, None);
        this.parent().set(parent);
        outcome.map(drop)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Greenlet) -> String {
        let state = match this.state() {
            State::Unstarted => "pending",
            State::Dead => "dead",
            State::Active if current(vm).address() == this.address() => "current active started",
            State::Active => "suspended active started",
        };
        format!(
            "<{} object at {:#x} {state}{}>",
            this.header().class().full_name(),
            this.address(),
            if this.parent().is_set() { "" } else { " main" }
        )
    }

    #[getter]
    fn dead(this: &Greenlet) -> bool {
        this.state() == State::Dead
    }

    /// What the greenlet will call when it starts.
    #[getter]
    fn run(vm: &Vm, this: &Greenlet) -> PyResult {
        this.run.get().ok_or_else(|| vm.error(&exc::AttributeError, "run"))
    }

    #[setter]
    fn set_run(vm: &Vm, this: &Greenlet, run: Option<&Value>) -> PyResult<()> {
        if this.state() != State::Unstarted {
            return raise!(vm, AttributeError, "run cannot be set after the start of the greenlet");
        }
        this.run.set(run.cloned());
        Ok(())
    }

    /// Where execution goes on when the greenlet ends.
    #[getter]
    fn parent(this: &Greenlet) -> Option<Ref<Greenlet>> {
        this.parent().get()
    }

    #[setter]
    fn set_parent(vm: &Vm, this: &Greenlet, parent: Option<&Value>) -> PyResult<()> {
        let Some(parent) = parent.filter(|_| this.parent().is_set()) else {
            return raise!(vm, AttributeError, "cannot change the parent of this greenlet");
        };
        let Some(parent) = parent.downcast::<Greenlet>() else {
            return raise!(vm, TypeError, "parent must be a greenlet, not {}", parent.type_name());
        };
        if parent.lineage().any(|ancestor| ancestor.address() == this.address()) {
            return raise!(vm, ValueError, "cyclic parent chain");
        }
        if this.state() != State::Unstarted && !this.shares_thread_with(parent) {
            return raise!(vm, ValueError, "parent cannot be on a different thread");
        }
        this.parent().set(parent.to_ref());
        Ok(())
    }

    /// The innermost frame of a suspended greenlet.
    #[getter]
    fn gr_frame(this: &Greenlet) -> Option<Ref<Frame>> {
        this.suspended_frame()
    }

    /// The greenlet's `contextvars.Context`, if it has one yet.
    #[getter]
    fn gr_context(vm: &Vm, this: &Greenlet) -> Option<Value> {
        this.context_field(vm).get()
    }

    #[setter]
    fn set_gr_context(vm: &Vm, this: &Greenlet, context: &Value) -> PyResult<()> {
        // Not `isinstance`, which an object can satisfy by claiming the class.
        if !context.is_none() && !context.class().as_value().is(&vm.import_from("_contextvars", "Context")?) {
            return raise!(vm, TypeError, "greenlet context must be a contextvars.Context or None");
        }
        this.context_field(vm).set(context.non_none().cloned());
        Ok(())
    }

    #[method]
    fn __getstate__(vm: &Vm, this: &Value) -> PyResult {
        raise!(vm, TypeError, "cannot serialize '{}' object", this.type_name())
    }
}

//! Rust closures that Python can call.

use std::panic::{AssertUnwindSafe, catch_unwind};

use scoria_object::prelude::*;

use super::{FromPython, IntoPython, Result, enter};

type Closure = Box<dyn Fn(super::Object) -> Result<super::Object> + Send + Sync>;

/// A function of the Rust program that runs Python.
#[class(name = "scoria.host_function", methods(host_function), weakref)]
struct HostFunction {
    head: Object,
    #[member(readonly, name = "__name__")]
    name: Ref<Str>,
    /// It is given the tuple of arguments.
    #[untraced]
    closure: Closure,
}

#[methods]
mod host_function {
    #[call("(*args)")]
    fn call(vm: &Vm, function: &HostFunction, arguments: &[Value]) -> PyResult {
        vm.check_stack(" while calling a Rust function")?;
        let arguments = crate::Object::wrap(Tuple::from_slice(arguments));
        // The runtime's own frames cannot be unwound.
        match catch_unwind(AssertUnwindSafe(|| (function.closure)(arguments))) {
            Ok(result) => result.map(|result| result.value(vm).clone()).map_err(|error| error.raise(vm)),
            Err(_) => raise!(vm, SystemError, "the Rust function {}() panicked", function.name),
        }
    }

    #[slot]
    fn __repr__(function: &HostFunction) -> String {
        format!("<Rust function {}>", function.name)
    }
}

impl super::Object {
    /// A Python function that runs `body` with the GIL. `A` is the tuple of its positional parameters, or a `Vec`.
    pub fn function<A: FromPython, R: IntoPython>(
        name: &str,
        body: impl Fn(A) -> Result<R> + Send + Sync + 'static,
    ) -> Result<Self> {
        let closure: Closure = Box::new(move |arguments| body(arguments.extract()?)?.into_python());
        enter(|_| Ok(Self::wrap(HostFunction { head: Object::NEW, name: Str::new(name), closure }.create())))
    }

    /// Makes a [`function`](Self::function) an attribute of this object, which is usually a module.
    pub fn define<A: FromPython, R: IntoPython>(
        &self,
        name: &str,
        body: impl Fn(A) -> Result<R> + Send + Sync + 'static,
    ) -> Result<()> {
        self.set(name, Self::function(name, body)?)
    }
}

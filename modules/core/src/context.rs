//! `_contextvars`. Copies of a context share one dict until either of them changes it.

use scoria_object::builtin::mixins::generic;
use scoria_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef {
    name: "_contextvars",
    doc: "Variables whose values follow the current thread or task.",
    tables: &[&functions::TABLE],
    classes: &[Context::class, Variable::class, Token::class],
    initialize: |_, _| {
        Token::class().dict().define("MISSING", missing());
        Ok(())
    },
};

/// The values that context variables have in one thread or task.
#[class(name = "_contextvars.Context", weakref, methods(context_methods))]
#[derive(Default)]
pub struct Context {
    head: Object,
    values: OptField<Ref<Dict>>,
    entered: Cell<bool>,
    /// The context that was current when C entered this one.
    outer: OptField,
}

/// A variable that has a value of its own in each context.
#[class(name = "_contextvars.ContextVar", methods(variable, generic))]
pub struct Variable {
    head: Object,
    #[member(readonly)]
    name: Ref<Str>,
    default: Option<Value>,
}

/// Undoes one assignment to a context variable.
#[class(name = "_contextvars.Token", methods(token, generic))]
struct Token {
    head: Object,
    context: Ref<Context>,
    #[member(readonly, name = "var")]
    variable: Ref<Variable>,
    previous: Option<Value>,
    used: Cell<bool>,
}

/// The old value of a variable that had none.
#[class(name = "Token.MISSING", methods(missing))]
struct Missing(Object);

fn missing() -> Value {
    static MISSING: Global<OptField> = Global::new(OptField::empty());
    MISSING.get_or_init(|| Missing(Object::NEW).create().into())
}

impl Context {
    fn current(vm: &Vm) -> Ref<Self> {
        vm.context
            .get_or_init(|| Self::default().create().into())
            .into_ref()
            .expect("a thread's context is a `Context`")
    }

    pub fn copy_of_current(vm: &Vm) -> Ref<Self> {
        context_methods::copy(&Self::current(vm))
    }

    /// Runs `body` with this context as the current one.
    #[inline]
    pub fn enter<T>(&self, vm: &Vm, body: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        if self.entered.replace(true) {
            return raise!(vm, RuntimeError, "cannot enter context: {} is already entered", vm.repr(&self.as_value())?);
        }
        let outer = vm.context.replace(self.to_value());
        let result = body();
        self.entered.set(false);
        vm.context.set(outer);
        result
    }

    fn values(&self) -> Ref<Dict> {
        self.values.get_or_init(Dict::new)
    }

    /// Sets or removes a variable, and returns its previous value.
    fn assign(&self, vm: &Vm, variable: &Variable, value: Option<Value>) -> PyResult<Option<Value>> {
        let shared = self.values.take().unwrap_or_else(Dict::new);
        let (values, key) = (if shared.header().is_unique() { shared } else { shared.copy() }, variable.as_value());
        self.values.set(values.clone());
        let previous = values.get(vm, &key)?;
        match value {
            Some(value) => values.set(vm, &key, value)?,
            None => drop(values.remove(vm, &key)?),
        }
        Ok(previous)
    }

    fn find(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        if key.is_a::<Variable>() {
            self.values().get(vm, key)
        } else {
            raise!(vm, TypeError, "a ContextVar key was expected, got {}", vm.repr(key)?)
        }
    }
}

/// Enters or leaves a context for C, which does the two in separate calls.
pub fn switch(vm: &Vm, context: &Value, enter: bool) -> PyResult<()> {
    let Some(this) = context.downcast::<Context>() else {
        return raise!(vm, TypeError, "an instance of Context was expected");
    };
    if enter && this.entered.get() {
        return raise!(vm, RuntimeError, "cannot enter context: {} is already entered", vm.repr(context)?);
    }
    if !enter && !vm.context.get().is_some_and(|current| current.is(context)) {
        return raise!(vm, RuntimeError, "cannot exit context: {} is not the current context", vm.repr(context)?);
    }
    this.entered.set(enter);
    if enter {
        this.outer.set(vm.context.replace(context.clone()))
    } else {
        vm.context.set(this.outer.take())
    }
    Ok(())
}

pub fn read(vm: &Vm, variable: &Value, default: Option<&Value>) -> PyResult<Option<Value>> {
    let variable: &Variable = scoria_object::native::receiver(vm, variable)?;
    Ok(variable.value_now(vm)?.or_else(|| default.or(variable.default.as_ref()).cloned()))
}

impl Variable {
    pub fn new(name: Ref<Str>, default: Option<Value>) -> Ref<Self> {
        Self { head: Object::NEW, name, default }.create()
    }

    /// The value that the current context gives the variable.
    pub fn value_now(&self, vm: &Vm) -> PyResult<Option<Value>> {
        Context::current(vm).values.get().map_or(Ok(None), |values| values.get(vm, &self.as_value()))
    }
}

#[methods]
mod functions {
    /// Return a copy of the current context.
    #[function]
    fn copy_context(vm: &Vm) -> Ref<Context> {
        Context::copy_of_current(vm)
    }
}

#[methods]
mod context_methods {
    #[new("()")]
    fn new(vm: &Vm, _: &Type, args: Args<'_>) -> PyResult<Ref<Context>> {
        if args.all().is_empty() {
            Ok(Context::default().create())
        } else {
            raise!(vm, TypeError, "Context() does not accept any arguments")
        }
    }

    /// Call a function with this context as the current one.
    #[method("(callable, /, *args, **kwargs)")]
    fn run(vm: &Vm, this: &Context, args: Args<'_>) -> PyResult {
        let Some((callable, args)) = args.split_first() else {
            return raise!(vm, TypeError, "run() missing 1 required positional argument");
        };
        this.enter(vm, || vm.call_with(callable, args))
    }

    /// Return a context with the same values.
    #[method]
    pub fn copy(this: &Context) -> Ref<Context> {
        Context { values: OptField::new(this.values.get()), ..Context::default() }.create()
    }

    /// Return the value of a variable in this context, or the default.
    #[method("(key, default=None, /)")]
    fn get(vm: &Vm, this: &Context, key: &Value, default: Option<Value>) -> PyResult<Option<Value>> {
        Ok(this.find(vm, key)?.or(default))
    }

    /// Return the variables that have values.
    #[method]
    fn keys(vm: &Vm, this: &Context) -> PyResult {
        vm.call_method(this.values().value(), intern!("keys"), &[])
    }

    /// Return the values of the variables.
    #[method]
    fn values(vm: &Vm, this: &Context) -> PyResult {
        vm.call_method(this.values().value(), intern!("values"), &[])
    }

    /// Return the variables with their values.
    #[method]
    fn items(vm: &Vm, this: &Context) -> PyResult {
        vm.call_method(this.values().value(), intern!("items"), &[])
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &Context, key: &Value) -> PyResult {
        this.find(vm, key)?.ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __contains__(vm: &Vm, this: &Context, key: &Value) -> PyResult<bool> {
        Ok(this.find(vm, key)?.is_some())
    }

    #[slot]
    fn __len__(this: &Context) -> usize {
        this.values().len()
    }

    #[slot]
    fn __iter__(vm: &Vm, this: &Context) -> PyResult {
        vm.iter(this.values().value())
    }

    #[slot]
    fn compare(vm: &Vm, left: &Context, right: &Context, op: CompareOp) -> PyResult {
        scoria_builtins_core::equality(op, || vm.is_or_equals(left.values().value(), right.values().value()))
    }
}

#[methods]
mod variable {
    #[new("(name, /, *, default=<unrepresentable>)")]
    fn new(vm: &Vm, _: &Type, name: Value, default: Option<Value>) -> PyResult<Ref<Variable>> {
        let name = name.into_ref::<Str>().or_else(|_| raise!(vm, TypeError, "context variable name must be a str"))?;
        vm.hash(name.value())?;
        Ok(Variable::new(name, default))
    }

    /// Return the current value, else the given default, else the variable's own default.
    #[method("(default=<unrepresentable>, /)")]
    fn get(vm: &Vm, this: &Variable, default: Option<Value>) -> PyResult {
        read(vm, &this.as_value(), default.as_ref())?
            .ok_or_else(|| vm.error_with(&exc::LookupError, &[this.to_value()]))
    }

    /// Set the value in the current context, and return a token that undoes it.
    #[method("(value, /)")]
    fn set(vm: &Vm, this: &Variable, value: Value) -> PyResult<Ref<Token>> {
        let context = Context::current(vm);
        let previous = context.assign(vm, this, Some(value))?;
        Ok(Token { head: Object::NEW, context, variable: this.to_ref(), previous, used: Cell::new(false) }.create())
    }

    /// Undo the assignment that made the token.
    #[method("(token, /)")]
    pub fn reset(vm: &Vm, this: &Variable, given: &Value) -> PyResult<()> {
        let Some(token) = given.downcast::<Token>() else {
            return raise!(vm, TypeError, "expected an instance of Token, got {}", vm.repr(given)?);
        };
        if token.used.get() {
            return raise!(vm, RuntimeError, "{} has already been used once", vm.repr(given)?);
        }
        if token.variable.address() != this.address() {
            return raise!(vm, ValueError, "{} was created by a different ContextVar", vm.repr(given)?);
        }
        if token.context.address() != Context::current(vm).address() {
            return raise!(vm, ValueError, "{} was created in a different Context", vm.repr(given)?);
        }
        token.used.set(true);
        token.context.assign(vm, this, token.previous.clone()).map(drop)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Variable) -> PyResult<String> {
        let default = this.default.as_ref().map(|default| Ok(format!(" default={}", vm.repr(default)?))).transpose()?;
        Ok(format!(
            "<ContextVar name={}{} at {:#x}>",
            vm.repr(this.name.value())?,
            default.unwrap_or_default(),
            this.address()
        ))
    }
}

#[methods]
mod token {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, _: &Type, _: Args<'_>) -> PyResult {
        raise!(vm, RuntimeError, "Tokens can only be created by ContextVars")
    }

    #[getter]
    fn old_value(this: &Token) -> Value {
        this.previous.clone().unwrap_or_else(super::missing)
    }

    #[method]
    fn __enter__(this: Value) -> Value {
        this
    }

    #[method("(type, val, tb, /)")]
    fn __exit__(vm: &Vm, this: &Token, _: &Value, _: &Value, _: &Value) -> PyResult<()> {
        variable::reset(vm, &this.variable, &this.as_value())
    }

    /// Defining it alone makes tokens unhashable.
    #[slot]
    fn compare(_: &Value, _: &Value, _: CompareOp) -> Value {
        Value::not_implemented()
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Token) -> PyResult<String> {
        let used = if this.used.get() { " used" } else { "" };
        Ok(format!("<Token{used} var={} at {:#x}>", vm.repr(this.variable.value())?, this.address()))
    }
}

#[methods]
mod missing {
    #[slot]
    fn __repr__(_: &Value) -> &'static str {
        "<Token.MISSING>"
    }
}

//! Calls.

use crate::native::OwnedArgs;
use crate::types::wrapper::{MethodWrapper, SlotWrapper};
use crate::{
    Args, BuiltinFunction, Class, Dict, Function, HOOKS, Method, MethodDescriptor, PyResult, Str, Type, Value, Vm,
    flags, raise, slots,
};

impl Vm {
    #[inline]
    pub fn call(&self, callee: &Value, positional: &[Value]) -> PyResult {
        self.call_with(callee, Args::new(positional))
    }

    /// The usual callbacks of `map`, `sorted` and their kin are called with the argument still in a register.
    pub fn call_one(&self, callee: &Value, argument: &Value) -> PyResult {
        let args = Args::new(std::slice::from_ref(argument));
        if let Some(function) = callee.downcast_exact::<Function>() {
            return HOOKS.call_function.get()(self, function, None, args);
        }
        self.check_stack(" while calling a Python object")?;
        if let Some(builtin) = callee.downcast_exact::<BuiltinFunction>() {
            builtin.definition.call(self, &builtin.receiver, args)
        } else if callee.word() == Str::class().address() as u64 {
            self.str(argument).map(Value::from)
        } else if let Some(bound) = callee.downcast_exact::<MethodWrapper>()
            && bound.wrapper.special.slot() == slots::GETITEM.0
            && let Some(get) = bound.wrapper.owner.slot(slots::GETITEM).filter(|_| !bound.wrapper.owner.is_foreign())
        {
            get(self, &bound.receiver, argument)
        } else {
            self.call_with(callee, args)
        }
    }

    pub fn call_with(&self, callee: &Value, args: Args<'_>) -> PyResult {
        if let Some(function) = callee.downcast_exact::<Function>() {
            return HOOKS.call_function.get()(self, function, None, args);
        }
        self.check_stack(" while calling a Python object")?;
        if let Some(builtin) = callee.downcast_exact::<BuiltinFunction>() {
            return builtin.definition.call(self, &builtin.receiver, args);
        }
        if let Some(method) = callee.downcast_exact::<Method>() {
            return self.call_with_receiver(&method.function, &method.receiver, args);
        }
        match callee.class().slot(slots::CALL) {
            Some(call) => call(self, callee, args),
            None => raise!(self, TypeError, "'{}' object is not callable", callee.type_name()),
        }
    }

    /// `callee(receiver, *args)`.
    pub fn call_with_receiver(&self, callee: &Value, receiver: &Value, args: Args<'_>) -> PyResult {
        if let Some(function) = callee.downcast_exact::<Function>() {
            return HOOKS.call_function.get()(self, function, Some(receiver), args);
        }
        if let Some(wrapper) =
            callee.downcast_exact::<SlotWrapper>().filter(|wrapper| receiver.class().is_subtype_of(&wrapper.owner))
        {
            self.check_stack(" while calling a Python object")?;
            return wrapper.call(self, receiver, args);
        }
        match callee.downcast_exact::<MethodDescriptor>() {
            Some(method) if receiver.class().is_subtype_of(&method.owner) => {
                self.check_stack(" while calling a Python object")?;
                method.definition.call(self, receiver, args)
            }
            _ => args.prepend(std::slice::from_ref(receiver), |args| self.call_with(callee, args)),
        }
    }

    /// `callee(*positional, **keywords)`.
    pub fn call_with_dict(&self, callee: &Value, positional: &[Value], keywords: Option<&Dict>) -> PyResult {
        match keywords.filter(|keywords| !keywords.is_empty()) {
            Some(keywords) => self.call_with(callee, OwnedArgs::from_dict(self, positional, keywords)?.as_args()),
            None => self.call(callee, positional),
        }
    }

    /// `receiver.name(*positional)`, without making a bound method.
    pub fn call_method(&self, receiver: &Value, name: &Str, positional: &[Value]) -> PyResult {
        self.get_method(receiver, name)?.call(self, receiver, Args::new(positional))
    }

    /// Calls `attribute`, which was found on the type of `receiver`, as a method.
    pub fn call_unbound(&self, attribute: &Value, receiver: &Value, args: Args<'_>) -> PyResult {
        if attribute.class().has_flag(flags::METHOD_DESCRIPTOR) {
            return self.call_with_receiver(attribute, receiver, args);
        }
        self.call_with(&self.bind(attribute.clone(), Some(receiver), receiver.class())?, args)
    }

    /// Calls a special method, which is looked up on the type alone. `None` if there is none.
    pub fn call_special(&self, receiver: &Value, name: &Str, positional: &[Value]) -> PyResult<Option<Value>> {
        let found = receiver.class().lookup(name);
        found.map(|attribute| self.call_unbound(&attribute, receiver, Args::new(positional))).transpose()
    }

    /// A special method, bound. `None` if the type has none.
    pub fn lookup_special(&self, receiver: &Value, name: &Str) -> PyResult<Option<Value>> {
        receiver
            .class()
            .lookup(name)
            .map(|attribute| self.bind(attribute, Some(receiver), receiver.class()))
            .transpose()
    }
}

/// What `type.__call__` does: `__new__`, and then `__init__` if that made an instance of the class.
#[inline]
pub fn call_type(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
    if class.has_flag(flags::FOREIGN_LAYOUT) {
        (crate::foreign::bridge().call_class)(vm, class, args)
    } else {
        construct(vm, class, args)
    }
}

/// As [`call_type`], without the shortcut that a class from C may have.
pub fn construct(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
    if let ([object], false, true) = (args.positional(), args.has_keywords(), class.is(Type::class())) {
        return Ok(object.class().to_value());
    }
    let Some(new) = class.slot(slots::NEW) else {
        return raise!(vm, TypeError, "cannot create '{}' instances", class.name());
    };
    let instance = new(vm, class, args)?;
    if let Some(init) = instance.class().slot(slots::INIT).filter(|_| instance.class().is_subtype_of(class)) {
        init(vm, &instance, args)?;
    }
    Ok(instance)
}

impl Value {
    pub fn is_callable(&self) -> bool {
        self.class().slot(slots::CALL).is_some()
    }
}

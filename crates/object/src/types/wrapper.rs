//! The slots of native classes, seen from Python as methods.

use super::special::{Form, Special};
use crate::builtin::descriptor::BuiltinFunction;
use crate::native::FunctionDef;
use crate::prelude::*;

/// A special method of a native class.
#[class(name = "wrapper_descriptor", flags = flags::METHOD_DESCRIPTOR)]
pub struct SlotWrapper {
    head: Object,
    #[member(readonly, name = "__objclass__")]
    #[untraced]
    pub owner: Ref<Type>,
    c_name: usize,
    #[untraced]
    pub special: &'static Special,
    /// Cython copies the struct that this points to, and points it to the copy.
    c_base: Cell<&'static [usize; 7]>,
    /// For an owner from C, the function and which of its slots held it.
    pub foreign: Cell<(usize, usize)>,
}

crate::assert_offsets!(SlotWrapper: c_base @ 40);

/// A special method of a native class, with its receiver.
#[class(name = "method-wrapper")]
pub struct MethodWrapper {
    head: Object,
    pub wrapper: Ref<SlotWrapper>,
    #[member(readonly, name = "__self__")]
    pub receiver: Value,
}

impl MethodWrapper {
    pub fn new(wrapper: &SlotWrapper, receiver: Value) -> Ref<Self> {
        Self { head: Object::NEW, wrapper: wrapper.to_ref(), receiver }.create()
    }
}

impl Form {
    /// The parameters after the receiver.
    pub fn parameters(self) -> &'static str {
        match self {
            Self::Unary(_) | Self::Hash | Self::Bool | Self::Len | Self::Next | Self::Del => "/",
            Self::Binary(slot) if slot.0 == slots::GETITEM.0 => "key, /",
            Self::Binary(_) | Self::Add(..) | Self::Multiply(..) | Self::Compare(_) => "value, /",
            Self::Power(..) => "value, mod=None, /",
            Self::GetAttr(_) | Self::DelAttr => "name, /",
            Self::SetAttr => "name, value, /",
            Self::Contains | Self::DelItem => "key, /",
            Self::SetItem => "key, value, /",
            Self::Get => "instance, owner=None, /",
            Self::Set => "instance, value, /",
            Self::Delete => "instance, /",
            Self::Call | Self::New | Self::Init => "/, *args, **kwargs",
        }
    }

    /// The least and the most arguments after the receiver.
    fn arity(self) -> (usize, usize) {
        match self {
            Self::Unary(_) | Self::Hash | Self::Bool | Self::Len | Self::Next | Self::Del => (0, 0),
            Self::Power(..) | Self::Get => (1, 2),
            Self::SetAttr | Self::SetItem | Self::Set => (2, 2),
            Self::Call | Self::New | Self::Init => (0, usize::MAX),
            _ => (1, 1),
        }
    }
}

impl Vm {
    /// The interned form of an attribute's name.
    #[inline]
    pub fn attribute_name(&self, name: &Value) -> PyResult<Ref<Str>> {
        match name.downcast::<Str>() {
            Some(name) => self.interned_name(name),
            None => raise!(self, TypeError, "attribute name must be string, not '{}'", name.type_name()),
        }
    }
}

impl SlotWrapper {
    pub fn new(owner: &Type, special: &'static Special) -> Ref<Self> {
        let (c_name, c_base, foreign) = (special.name.get().address(), Cell::new(&[0; 7]), Cell::default());
        Self { head: Object::NEW, owner: owner.to_ref(), c_name, special, c_base, foreign }.create()
    }

    #[cold]
    fn wrong_arguments(&self, vm: &Vm, args: Args<'_>) -> PyResult {
        let (name, (least, most), given) = (self.special.text, self.special.form.arity(), args.len());
        match (least, most) {
            _ if args.has_keywords() => raise!(vm, TypeError, "wrapper {name}() takes no keyword arguments"),
            (1, 2) if matches!(self.special.form, Form::Power(..)) => {
                raise!(vm, TypeError, "expected 1 or 2 arguments, got {given}")
            }
            (1, 2) if given == 0 => raise!(vm, TypeError, "{name} expected at least 1 argument, got 0"),
            (1, 2) => raise!(vm, TypeError, "{name} expected at most 2 arguments, got {given}"),
            (2, _) => raise!(vm, TypeError, "{name} expected 2 arguments, got {given}"),
            _ => raise!(vm, TypeError, "expected {least} argument{}, got {given}", if least == 1 { "" } else { "s" }),
        }
    }

    /// Calls the owner's slot. `this` must be an instance of the owner.
    pub fn call(&self, vm: &Vm, this: &Value, args: Args<'_>) -> PyResult {
        let (owner, (least, most)) = (&*self.owner, self.special.form.arity());
        if most != usize::MAX && (args.has_keywords() || !(least..=most).contains(&args.len())) {
            return self.wrong_arguments(vm, args);
        }
        if owner.is_foreign() {
            return (crate::foreign::bridge().call_wrapper)(vm, self, this, args);
        }
        macro_rules! own {
            ($slot:expr) => {
                match owner.slot($slot) {
                    Some(function) => function,
                    None => return Ok(Value::not_implemented()),
                }
            };
        }
        let done = |()| Value::none();
        match self.special.form {
            Form::Unary(slot) => own!(slot)(vm, this),
            Form::Add(slot, concat) if owner.slot(slot).is_none() => own!(concat)(vm, this, &args[0]),
            Form::Multiply(slot, repeat) if owner.slot(slot).is_none() => {
                own!(repeat)(vm, this, vm.to_index(&args[0], &exc::OverflowError)?)
            }
            Form::Power(_, slot) if args.get(1).is_some_and(|modulus| !modulus.is_none()) => {
                own!(slot)(vm, this, &args[0], &args[1])
            }
            Form::Binary(slot) | Form::Add(slot, _) | Form::Multiply(slot, _) | Form::Power(slot, _) => {
                own!(slot)(vm, this, &args[0])
            }
            Form::Compare(op) => owner.slot(slots::COMPARE).unwrap_or(compare_objects)(vm, this, &args[0], op),
            Form::Hash => own!(slots::HASH)(vm, this).map(|hash| Value::int(if hash == -1 { -2 } else { hash })),
            Form::Bool => own!(slots::BOOL)(vm, this).map(Value::bool),
            Form::Len => own!(slots::LEN)(vm, this).map(IntoValue::into_value),
            Form::Contains => own!(slots::CONTAINS)(vm, this, &args[0]).map(Value::bool),
            Form::SetItem => own!(slots::SETITEM)(vm, this, &args[0], &args[1]).map(done),
            Form::DelItem => own!(slots::DELITEM)(vm, this, &args[0]).map(done),
            Form::Next => own!(slots::NEXT)(vm, this)?.ok_or_else(|| vm.stop_iteration(Value::none())),
            Form::GetAttr(slot) => {
                let name = vm.attribute_name(&args[0])?;
                match owner.slot(slot) {
                    Some(get) => get(vm, this, &name),
                    None => vm.generic_get_attr(this, &name)?.ok_or_else(|| vm.no_attribute(this, &name)),
                }
            }
            Form::SetAttr | Form::DelAttr => {
                // Otherwise `object.__setattr__` could change a class behind the back of its slots.
                if this.is_a::<Type>() && !owner.shares_slot(this.class().native_base(), slots::SETATTR) {
                    return raise!(
                        vm,
                        TypeError,
                        "can't apply this {} to {} object",
                        self.special.text,
                        this.type_name()
                    );
                }
                owner.slot(slots::SETATTR).unwrap_or(Vm::generic_set_attr)(
                    vm,
                    this,
                    &*vm.attribute_name(&args[0])?,
                    args.get(1),
                )
                .map(done)
            }
            Form::Get => match (args[0].non_none(), args.get(1).and_then(Value::non_none)) {
                (None, None) => raise!(vm, TypeError, "__get__(None, None) is invalid"),
                (instance, Some(class)) => own!(slots::GET)(vm, this, instance, class),
                (instance, None) => own!(slots::GET)(vm, this, instance, &args[0].class().to_value()),
            },
            Form::Set | Form::Delete => own!(slots::SET)(vm, this, &args[0], args.get(1)).map(done),
            Form::Call => own!(slots::CALL)(vm, this, args),
            Form::Init => owner.slot(slots::INIT).unwrap_or(initialize_object)(vm, this, args).map(done),
            Form::Del => own!(slots::DEL)(vm, this).map(done),
            Form::New => unreachable!("`__new__` is a function"),
        }
    }
}

/// The comparisons of `object`, whose slot is empty.
pub fn compare_objects(vm: &Vm, this: &Value, other: &Value, op: CompareOp) -> PyResult {
    match op {
        CompareOp::Eq if this.is(other) => Ok(Value::bool(true)),
        CompareOp::Ne => {
            let equal = this.class().slot(slots::COMPARE).unwrap_or(compare_objects)(vm, this, other, CompareOp::Eq)?;
            if equal.is_not_implemented() { Ok(equal) } else { Ok(Value::bool(!vm.truth(&equal)?)) }
        }
        _ => Ok(Value::not_implemented()),
    }
}

/// `object.__init__`, whose slot is empty.
pub fn initialize_object(vm: &Vm, this: &Value, args: Args<'_>) -> PyResult<()> {
    let class = this.class();
    let culprit = match class.slot(slots::INIT) {
        _ if args.all().is_empty() => return Ok(()),
        Some(_) => Type::object(),
        None if class.shares_slot(Type::object(), slots::NEW) => class,
        None => return Ok(()),
    };
    raise!(vm, TypeError, "{}.__init__() takes exactly one argument (the instance to initialize)", culprit.name())
}

/// The subclass that a call of `owner.__new__` names first, and the other arguments.
#[inline]
pub fn class_to_make<'a>(vm: &Vm, owner: &Type, args: Args<'a>) -> PyResult<(&'a Type, Args<'a>)> {
    let Some((class, args)) = args.split_first() else {
        return raise!(vm, TypeError, "{}.__new__(): not enough arguments", owner.name());
    };
    let Some(class) = class.downcast::<Type>() else {
        return raise!(vm, TypeError, "{}.__new__(X): X is not a type object ({})", owner.name(), class.type_name());
    };
    if !class.is_subtype_of(owner) {
        let (base, name) = (owner.name(), class.name());
        return raise!(vm, TypeError, "{base}.__new__({name}): {name} is not a subtype of {base}");
    }
    Ok((class, args))
}

#[methods]
mod native_new {
    /// Make an instance of the class that is given first.
    #[method("(*args, **kwargs)")]
    fn __new__(vm: &Vm, owner: &Type, args: Args<'_>) -> PyResult {
        let (class, args) = class_to_make(vm, owner, args)?;
        let is_safe = class.native_base().shares_slot(owner, slots::NEW);
        if let Some(new) = owner.slot(slots::NEW).filter(|_| is_safe) {
            return new(vm, class, args);
        }
        let (base, name, native) = (owner.name(), class.name(), class.native_base());
        if native.slot(slots::NEW).is_none() {
            raise!(vm, TypeError, "cannot create '{name}' instances")
        } else {
            raise!(vm, TypeError, "{base}.__new__({name}) is not safe, use {}.__new__()", native.name())
        }
    }
}

pub(super) fn new_definition() -> &'static FunctionDef {
    &native_new::TABLE.functions[0]
}

pub fn is_native_new(method: &Value) -> bool {
    method
        .downcast_exact::<BuiltinFunction>()
        .is_some_and(|function| std::ptr::eq(function.definition, new_definition()))
}

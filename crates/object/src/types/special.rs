//! Special methods, and the slots of Python classes that follow from them.
//!
//! A slot holds the native function itself when the MRO leads to that function's wrapper, and otherwise a
//! trampoline that looks the method up and calls it.

use super::slots::{self, Binary, Repeat, Slot, SlotDef, Ternary, Unary};
use super::wrapper::{SlotWrapper, is_native_new};
use crate::builtin::string::Name;
use crate::{Args, Class, CompareOp, Int, PyResult, Str, Type, Value, Vm, exc, intern, raise};

/// How a method's arguments reach its slots.
#[derive(Clone, Copy)]
pub enum Form {
    Unary(Slot<Unary>),
    Binary(Slot<Binary>),
    /// A numeric slot, or else a sequence's.
    Add(Slot<Binary>, Slot<Binary>),
    Multiply(Slot<Binary>, Slot<Repeat>),
    Power(Slot<Binary>, Slot<Ternary>),
    Compare(CompareOp),
    GetAttr(Slot<slots::GetAttr>),
    Hash,
    Bool,
    Len,
    Contains,
    SetItem,
    DelItem,
    Next,
    SetAttr,
    DelAttr,
    Get,
    Set,
    Delete,
    Call,
    New,
    Init,
    Del,
}

pub struct Special {
    pub text: &'static str,
    pub name: Name,
    pub form: Form,
    trampoline: SlotDef,
}

fn call(vm: &Vm, receiver: &Value, name: &Str, args: Args<'_>) -> PyResult {
    match receiver.class().lookup(name) {
        Some(method) => vm.call_unbound(&method, receiver, args),
        None => Err(vm.error(&exc::AttributeError, name)),
    }
}

fn call_with<const N: usize>(vm: &Vm, receiver: &Value, name: &Str, operands: [&Value; N]) -> PyResult {
    call(vm, receiver, name, Args::new(crate::Borrowed::as_values(&operands.map(Value::borrow))))
}

/// As [`call`], for a method that a class can refuse by setting it to `None`.
fn call_unless_blocked(vm: &Vm, receiver: &Value, name: &Str, operands: &[Value], refusal: &str) -> PyResult {
    match receiver.class().lookup(name).filter(|method| !method.is_none()) {
        Some(method) => vm.call_unbound(&method, receiver, Args::new(operands)),
        None => raise!(vm, TypeError, "'{}' object {refusal}", receiver.type_name()),
    }
}

fn operator(vm: &Vm, receiver: &Value, name: &Str, other: &Value) -> PyResult {
    Ok(vm.call_special(receiver, name, std::slice::from_ref(other))?.unwrap_or_else(Value::not_implemented))
}

fn compare(vm: &Vm, left: &Value, right: &Value, op: CompareOp) -> PyResult {
    operator(vm, left, op.method_name(), right)
}

fn hash(vm: &Vm, this: &Value) -> PyResult<i64> {
    let hash = call_with(vm, this, intern!("__hash__"), [])?;
    match hash.as_i64() {
        Some(hash) => Ok(hash),
        None if hash.is_a::<Int>() => vm.hash(&vm.index(&hash)?),
        None => raise!(vm, TypeError, "__hash__ method should return an integer"),
    }
}

fn truth(vm: &Vm, this: &Value) -> PyResult<bool> {
    let Some(method) = this.class().lookup(intern!("__bool__")).filter(|method| !method.is_none()) else {
        return raise!(vm, TypeError, "'{}' cannot be interpreted as a boolean", this.type_name());
    };
    let answer = vm.call_unbound(&method, this, Args::NONE)?;
    answer
        .as_bool()
        .map_or_else(|| raise!(vm, TypeError, "__bool__ should return bool, returned {}", answer.type_name()), Ok)
}

fn length(vm: &Vm, this: &Value) -> PyResult<usize> {
    let length = vm.index(&call_with(vm, this, intern!("__len__"), [])?)?;
    if vm.to_saturated_index(&length)? < 0 {
        return raise!(vm, ValueError, "__len__() should return >= 0");
    }
    Ok(vm.to_index(&length, &exc::OverflowError)? as usize)
}

fn set_attribute(vm: &Vm, this: &Value, name: &Str, value: Option<&Value>) -> PyResult<()> {
    match value {
        Some(value) => call_with(vm, this, intern!("__setattr__"), [&name.as_value(), value]).map(drop),
        None => call_with(vm, this, intern!("__delattr__"), [&name.as_value()]).map(drop),
    }
}

fn get(vm: &Vm, this: &Value, instance: Option<&Value>, owner: &Value) -> PyResult {
    let Some(method) = this.class().lookup(intern!("__get__")) else { return Ok(this.clone()) };
    vm.call(&method, &[this.clone(), instance.cloned().unwrap_or_default(), owner.clone()])
}

fn set(vm: &Vm, this: &Value, instance: &Value, value: Option<&Value>) -> PyResult<()> {
    match value {
        Some(value) => call_with(vm, this, intern!("__set__"), [instance, value]).map(drop),
        None => call_with(vm, this, intern!("__delete__"), [instance]).map(drop),
    }
}

fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
    vm.call_with_receiver(&vm.get_attr(&class.as_value(), intern!("__new__"))?, &class.as_value(), args)
}

fn init(vm: &Vm, this: &Value, args: Args<'_>) -> PyResult<()> {
    let result = call(vm, this, intern!("__init__"), args)?;
    if result.is_none() {
        Ok(())
    } else {
        raise!(vm, TypeError, "__init__() should return None, not '{}'", result.type_name())
    }
}

const POWER_TRAMPOLINES: [SlotDef; 2] = [
    slots::POW_MOD.define(|vm, this, other, modulus| call_with(vm, this, intern!("__pow__"), [other, modulus])),
    slots::RPOW_MOD.define(|vm, this, other, modulus| call_with(vm, this, intern!("__rpow__"), [other, modulus])),
];

macro_rules! specials {
    (
        unary { $($unary:literal $unary_slot:ident)* }
        binary { $($binary:literal $binary_form:ident($binary_slot:ident $(, $second:ident)?))* }
        other { $($name:literal $form:expr, $slot:ident = $trampoline:expr;)* }
    ) => {
        [
            $(specials!($unary, Form::Unary(slots::$unary_slot), $unary_slot, |vm, this| call_with(vm, this, intern!($unary), [])),)*
            $(specials!($binary, Form::$binary_form(slots::$binary_slot $(, slots::$second)?), $binary_slot, |vm, this, other| {
                operator(vm, this, intern!($binary), other)
            }),)*
            $(specials!($name, $form, $slot, $trampoline),)*
        ]
    };
    ($name:literal, $form:expr, $slot:ident, $trampoline:expr) => {
        Special { text: $name, name: Name::new($name), form: $form, trampoline: slots::$slot.define($trampoline) }
    };
}

pub(super) static SPECIALS: [Special; 79] = specials! {
    unary {
        "__repr__" REPR "__str__" STR "__neg__" NEG "__pos__" POS "__abs__" ABS "__invert__" INVERT "__int__" INT
        "__float__" FLOAT "__index__" INDEX "__await__" AWAIT "__aiter__" AITER "__anext__" ANEXT
    }
    binary {
        "__add__" Add(ADD, CONCAT) "__radd__" Binary(RADD) "__iadd__" Add(IADD, INPLACE_CONCAT)
        "__sub__" Binary(SUB) "__rsub__" Binary(RSUB) "__isub__" Binary(ISUB)
        "__mul__" Multiply(MUL, REPEAT) "__rmul__" Multiply(RMUL, REPEAT) "__imul__" Multiply(IMUL, INPLACE_REPEAT)
        "__mod__" Binary(MOD) "__rmod__" Binary(RMOD) "__imod__" Binary(IMOD)
        "__pow__" Power(POW, POW_MOD) "__rpow__" Power(RPOW, RPOW_MOD) "__ipow__" Binary(IPOW)
        "__and__" Binary(AND) "__rand__" Binary(RAND) "__iand__" Binary(IAND)
        "__or__" Binary(OR) "__ror__" Binary(ROR) "__ior__" Binary(IOR)
        "__xor__" Binary(XOR) "__rxor__" Binary(RXOR) "__ixor__" Binary(IXOR)
        "__lshift__" Binary(LSHIFT) "__rlshift__" Binary(RLSHIFT) "__ilshift__" Binary(ILSHIFT)
        "__rshift__" Binary(RSHIFT) "__rrshift__" Binary(RRSHIFT) "__irshift__" Binary(IRSHIFT)
        "__floordiv__" Binary(FLOORDIV) "__rfloordiv__" Binary(RFLOORDIV) "__ifloordiv__" Binary(IFLOORDIV)
        "__truediv__" Binary(TRUEDIV) "__rtruediv__" Binary(RTRUEDIV) "__itruediv__" Binary(ITRUEDIV)
        "__matmul__" Binary(MATMUL) "__rmatmul__" Binary(RMATMUL) "__imatmul__" Binary(IMATMUL)
        "__divmod__" Binary(DIVMOD) "__rdivmod__" Binary(RDIVMOD) "__getitem__" Binary(GETITEM)
    }
    other {
        "__lt__" Form::Compare(CompareOp::Lt), COMPARE = compare;
        "__le__" Form::Compare(CompareOp::Le), COMPARE = compare;
        "__eq__" Form::Compare(CompareOp::Eq), COMPARE = compare;
        "__ne__" Form::Compare(CompareOp::Ne), COMPARE = compare;
        "__gt__" Form::Compare(CompareOp::Gt), COMPARE = compare;
        "__ge__" Form::Compare(CompareOp::Ge), COMPARE = compare;
        "__hash__" Form::Hash, HASH = hash;
        "__bool__" Form::Bool, BOOL = truth;
        "__len__" Form::Len, LEN = length;
        "__iter__" Form::Unary(slots::ITER), ITER = |vm, this| {
            call_unless_blocked(vm, this, intern!("__iter__"), &[], "is not iterable")
        };
        "__next__" Form::Next, NEXT = |vm, this| call_with(vm, this, intern!("__next__"), []).map(Some);
        "__contains__" Form::Contains, CONTAINS = |vm, this, item| {
            vm.truth(&call_unless_blocked(vm, this, intern!("__contains__"), std::slice::from_ref(item), "is not a container")?)
        };
        "__setitem__" Form::SetItem, SETITEM = |vm, this, key, value| call_with(vm, this, intern!("__setitem__"), [key, value]).map(drop);
        "__delitem__" Form::DelItem, DELITEM = |vm, this, key| call_with(vm, this, intern!("__delitem__"), [key]).map(drop);
        "__getattribute__" Form::GetAttr(slots::GETATTRIBUTE), GETATTRIBUTE = |vm, this, name| {
            call_with(vm, this, intern!("__getattribute__"), [&name.as_value()])
        };
        "__getattr__" Form::GetAttr(slots::GETATTR), GETATTR = |vm, this, name| {
            call_with(vm, this, intern!("__getattr__"), [&name.as_value()])
        };
        "__setattr__" Form::SetAttr, SETATTR = set_attribute;
        "__delattr__" Form::DelAttr, SETATTR = set_attribute;
        "__get__" Form::Get, GET = get;
        "__set__" Form::Set, SET = set;
        "__delete__" Form::Delete, SET = set;
        "__call__" Form::Call, CALL = |vm, this, args| call(vm, this, intern!("__call__"), args);
        "__new__" Form::New, NEW = new;
        "__init__" Form::Init, INIT = init;
        "__del__" Form::Del, DEL = |vm, this| vm.call_special(this, intern!("__del__"), &[]).map(drop);
    }
};

/// What the MRO of a class has for a special method.
enum Found {
    Nothing,
    /// The wrapper of this native class.
    Native(crate::Ref<Type>),
    Other,
}

impl Special {
    pub fn named(name: &Str) -> Option<&'static Self> {
        name.as_ascii().filter(|name| name.starts_with("__") && name.ends_with("__")).and_then(Self::called)
    }

    pub fn called(name: &str) -> Option<&'static Self> {
        SPECIALS.iter().find(|special| special.text == name)
    }

    pub fn slot(&self) -> usize {
        self.trampoline.index
    }

    pub fn second_slot(&self) -> Option<usize> {
        match self.form {
            Form::Add(_, slot) => Some(slot.0),
            Form::Multiply(_, slot) => Some(slot.0),
            Form::Power(_, slot) => Some(slot.0),
            _ => None,
        }
    }

    fn find(&self, class: &Type) -> Found {
        let Some(method) = class.lookup(self.name.get()) else { return Found::Nothing };
        match (method.downcast_exact::<SlotWrapper>(), self.form) {
            // The bridge replaces the trampoline if all the methods of a C slot lead to the same function.
            (Some(wrapper), _) if wrapper.owner.is_foreign() => Found::Other,
            (_, Form::New) if class.native_base().is_foreign() => Found::Other,
            (Some(wrapper), _) if std::ptr::eq(wrapper.special, self) && class.is_subtype_of(&wrapper.owner) => {
                Found::Native(wrapper.owner.clone())
            }
            (_, Form::New) if is_native_new(&method) => Found::Native(class.native_base().to_ref()),
            (_, Form::Hash) if method.is_none() => Found::Nothing,
            _ => Found::Other,
        }
    }
}

impl Type {
    /// The nearest class, starting with this one, that was not defined in Python.
    pub fn native_base(&self) -> &Self {
        let mut chain = std::iter::successors(Some(self), |class| class.base());
        chain.find(|class| !class.is_python_class()).unwrap_or(Type::object())
    }

    /// The native function that all the methods of a slot lead to, or `Err` if they need a trampoline.
    fn native_slot(&self, index: usize) -> Result<Option<SlotDef>, ()> {
        let mut agreed = None;
        for special in SPECIALS.iter().filter(|special| special.slot() == index || special.second_slot() == Some(index))
        {
            let function = match special.find(self) {
                Found::Nothing => continue,
                Found::Native(owner) => owner.slot_def(index),
                Found::Other => return Err(()),
            };
            let address = |slot: Option<SlotDef>| slot.map(|slot| slot.function as usize);
            if agreed.replace(function).is_some_and(|other| address(other) != address(function)) {
                return Err(());
            }
        }
        Ok(agreed.flatten())
    }

    fn derive_slot(&self, index: usize, trampoline: Option<SlotDef>) {
        match self.native_slot(index).unwrap_or(trampoline) {
            Some(definition) => self.set_slot(definition),
            None => self.clear_slot(index),
        }
    }

    /// Brings the slots behind one special method up to date, in this class alone.
    pub(super) fn derive_slots(&self, special: &Special) {
        self.derive_runtime_slots(special);
        crate::foreign::BRIDGE.get().inspect(|bridge| (bridge.special_changed)(self, special.text));
    }

    /// As [`Type::derive_slots`], leaving the C slots alone.
    pub fn derive_runtime_slots(&self, special: &Special) {
        self.derive_slot(special.slot(), Some(special.trampoline));
        let Some(second) = special.second_slot() else { return };
        self.derive_slot(second, POWER_TRAMPOLINES.into_iter().find(|trampoline| trampoline.index == second));
        if second == slots::CONCAT.0 || second == slots::INPLACE_CONCAT.0 {
            // An inherited `+=` comes before a `+` that the subclass defines.
            if let Some(concat) = self.slot(slots::INPLACE_CONCAT).filter(|_| self.slot(slots::IADD).is_none()) {
                self.set_slot(slots::IADD.define(concat));
            }
        } else if second == slots::REPEAT.0 && self.native_slot(second).is_err() {
            // With one side overridden, the other is reached through its wrapper.
            for side in SPECIALS.iter().filter(|side| side.second_slot() == Some(second)) {
                if self.slot_def(side.slot()).is_none() && !matches!(side.find(self), Found::Nothing) {
                    self.set_slot(side.trampoline);
                }
            }
        }
    }

    pub(super) fn derive_all_slots(&self) {
        SPECIALS.iter().for_each(|special| self.derive_slots(special));
    }

    /// Updates the slots of this Python class and its subclasses after the attribute `name` has changed.
    pub fn attribute_changed(&self, name: &Str) {
        let Some(special) = Special::named(name) else { return };
        if matches!(special.form, Form::Get | Form::Set | Form::Delete) {
            // Caches for any class may have taken instances of this one for plain data.
            Type::object().modified();
        }
        self.modified();
        self.with_descendants().iter().for_each(|class| class.derive_slots(special));
    }

    /// This class and all that derive from it, each once.
    pub fn with_descendants(&self) -> Vec<crate::Ref<Self>> {
        let (mut classes, mut seen, mut next) = (vec![self.to_ref()], foldhash::HashSet::default(), 0);
        while let Some(class) = classes.get(next) {
            let subclasses = class.subclasses();
            classes.extend(subclasses.into_iter().filter(|subclass| seen.insert(subclass.address())));
            next += 1;
        }
        classes
    }
}

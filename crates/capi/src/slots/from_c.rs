//! Calling C slots: as the runtime's slots of a type from C, and as its special methods.

use scoria_object::protocol::construct;
use scoria_object::types::special::Form;
use scoria_object::types::wrapper::SlotWrapper;
use scoria_object::types::wrapper::class_to_make;

use super::table::{self, Kind, Place, ROWS};
use crate::calling::{
    self, as_tuple, as_vector, call_c, failure, receive, receive_from_call, show, show_optional, status,
};
use crate::closures;
use crate::prelude::*;

/// The function in a C slot. Each method calls it with one signature, which the row that it came from has.
#[derive(Clone, Copy)]
pub struct CSlot(pub usize);

impl CSlot {
    #[inline(always)]
    pub fn of(place: usize, receiver: &Value) -> Self {
        Self(Place(place).get(receiver.class()))
    }

    #[inline(always)]
    pub unsafe fn unary(self, vm: &Vm, this: &Value) -> PyResult {
        receive(vm, call_c!(self.0; show(this).0 => Option<Value>))
    }

    #[inline(always)]
    pub unsafe fn binary(self, vm: &Vm, left: &Value, right: &Value) -> PyResult {
        receive(vm, call_c!(self.0; show(left).0, show(right).0 => Option<Value>))
    }

    unsafe fn ternary(self, vm: &Vm, left: &Value, right: &Value, third: &Value) -> PyResult {
        receive(vm, call_c!(self.0; show(left).0, show(right).0, show(third).0 => Option<Value>))
    }

    #[inline(always)]
    pub unsafe fn with_index(self, vm: &Vm, this: &Value, index: isize) -> PyResult {
        receive(vm, call_c!(self.0; show(this).0, index => Option<Value>))
    }

    unsafe fn compare(self, vm: &Vm, left: &Value, right: &Value, op: CompareOp) -> PyResult {
        receive(vm, call_c!(self.0; show(left).0, show(right).0, op as c_int => Option<Value>))
    }

    /// A length or a hash.
    pub unsafe fn measure(self, vm: &Vm, this: &Value) -> PyResult<isize> {
        Some(call_c!(self.0; show(this).0 => isize)).filter(|&result| result != -1 || !vm.has_error()).ok_or(Raised)
    }

    pub unsafe fn length(self, vm: &Vm, this: &Value) -> PyResult<usize> {
        usize::try_from(self.measure(vm, this)?).map_err(|_| failure(vm))
    }

    unsafe fn truth(self, vm: &Vm, this: &Value) -> PyResult<bool> {
        status(vm, call_c!(self.0; show(this).0 => c_int))
    }

    unsafe fn contains(self, vm: &Vm, this: &Value, item: &Value) -> PyResult<bool> {
        status(vm, call_c!(self.0; show(this).0, show(item).0 => c_int))
    }

    unsafe fn store(self, vm: &Vm, this: &Value, key: &Value, value: Option<&Value>) -> PyResult<()> {
        status(vm, call_c!(self.0; show(this).0, show(key).0, show_optional(value).0 => c_int)).map(drop)
    }

    pub unsafe fn store_item(self, vm: &Vm, this: &Value, index: isize, value: Option<&Value>) -> PyResult<()> {
        status(vm, call_c!(self.0; show(this).0, index, show_optional(value).0 => c_int)).map(drop)
    }

    #[inline]
    unsafe fn next(self, vm: &Vm, this: &Value) -> PyResult<Option<Value>> {
        match call_c!(self.0; show(this).0 => Option<Value>) {
            None if !vm.has_error() => Ok(None),
            item => receive(vm, item).map(Some),
        }
    }

    unsafe fn get(self, vm: &Vm, this: &Value, instance: Option<&Value>, class: Option<&Value>) -> PyResult {
        receive(vm, call_c!(self.0; show(this).0, show_optional(instance).0, show_optional(class).0 => Option<Value>))
    }

    /// `tp_call`, or `tp_new` with the class as the receiver.
    pub unsafe fn call(self, vm: &Vm, this: &Value, args: Args<'_>) -> PyResult {
        let result =
            as_tuple(args, |positional, keywords| call_c!(self.0; show(this).0, positional, keywords => Option<Value>));
        receive_from_call(vm, result, || describe(this))
    }

    pub unsafe fn instantiate(self, vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
        self.call(vm, &class.as_value(), args).inspect(adopt_if_class)
    }

    unsafe fn init(self, vm: &Vm, this: &Value, args: Args<'_>) -> PyResult<()> {
        status(vm, as_tuple(args, |positional, keywords| call_c!(self.0; show(this).0, positional, keywords => c_int)))
            .map(drop)
    }

    unsafe fn finalize(self, vm: &Vm, this: &Value) -> PyResult<()> {
        call_c!(self.0; show(this).0 => ());
        if vm.has_error() { Err(Raised) } else { Ok(()) }
    }
}

/// A metaclass from C may have put functions of its own in the slots of a class that it has made.
fn adopt_if_class(made: &Value) {
    made.downcast::<Type>().filter(|class| class.is_python_class()).inspect(|class| super::adopt_slots(class));
}

fn describe(callee: &Value) -> String {
    callee
        .downcast::<Type>()
        .map_or_else(|| format!("<{} object>", callee.type_name()), |class| format!("<class '{}'>", class.name()))
}

/// An index into a sequence from C, counted from the end if it is negative.
pub fn wrapped(vm: &Vm, this: &Value, index: isize) -> PyResult<isize> {
    let length = CSlot::of(table::SEQUENCE, this);
    // SAFETY: that is the receiver's own `sq_length`.
    Ok(if index < 0 && length.0 != 0 { index + unsafe { length.length(vm, this) }? as isize } else { index })
}

pub fn sequence_item(vm: &Vm, this: &Value, index: isize) -> PyResult {
    match CSlot::of(table::ITEM, this) {
        CSlot(0) => vm.get_item(this, &index.into_value()),
        // SAFETY: that is the receiver's own `sq_item`.
        slot => unsafe { slot.with_index(vm, this, index) },
    }
}

fn position(vm: &Vm, this: &Value, key: &Value) -> PyResult<isize> {
    if key.class().slot(slots::INDEX).is_none() {
        return raise!(vm, TypeError, "sequence index must be integer, not '{}'", key.type_name());
    }
    wrapped(vm, this, vm.to_index(key, &exc::IndexError)?)
}

/// Defines, for each slot `PLACE`, a function that calls that slot of the receiver `this`.
macro_rules! adapters {
    ($vm:ident, $this:ident, $slot:ident; $($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {$(
        pub fn $name<const PLACE: usize>($vm: &Vm, $this: &Value $(, $parameter: $ty)*) -> PyResult<$result> {
            let $slot = CSlot::of(PLACE, $this);
            if $slot.0 == 0 {
                return bad_call($vm);
            }
            // SAFETY: the row for this place pairs the adapter with the slot's signature.
            unsafe { $body }
        }
    )*};
}

adapters! { vm, this, slot;
    unary() -> Value = slot.unary(vm, this);
    binary(other: &Value) -> Value = slot.binary(vm, this, other);
    reflected(other: &Value) -> Value = slot.binary(vm, other, this);
    power(other: &Value) -> Value = slot.ternary(vm, this, other, &Value::none());
    reflected_power(other: &Value) -> Value = slot.ternary(vm, other, this, &Value::none());
    modular_power(other: &Value, modulus: &Value) -> Value = slot.ternary(vm, this, other, modulus);
    reflected_modular_power(other: &Value, modulus: &Value) -> Value = slot.ternary(vm, other, this, modulus);
    power_by(base: &Value, exponent: &Value) -> Value = slot.ternary(vm, base, exponent, this);
    repeat(count: isize) -> Value = slot.with_index(vm, this, count);
    compare(other: &Value, op: CompareOp) -> Value = slot.compare(vm, this, other, op);
    hash() -> i64 = slot.measure(vm, this).map(|hash| hash as i64);
    length() -> usize = slot.length(vm, this);
    truth() -> bool = slot.truth(vm, this);
    contains(item: &Value) -> bool = slot.contains(vm, this, item);
    item(key: &Value) -> Value = slot.with_index(vm, this, position(vm, this, key)?);
    set_item(key: &Value, value: &Value) -> () = slot.store_item(vm, this, position(vm, this, key)?, Some(value));
    delete_item(key: &Value) -> () = slot.store_item(vm, this, position(vm, this, key)?, None);
    set_subscript(key: &Value, value: &Value) -> () = slot.store(vm, this, key, Some(value));
    delete_subscript(key: &Value) -> () = slot.store(vm, this, key, None);
    next() -> Option<Value> = slot.next(vm, this);
    get_attribute(name: &Str) -> Value = slot.binary(vm, this, &name.as_value());
    set_attribute(name: &Str, value: Option<&Value>) -> () = slot.store(vm, this, &name.as_value(), value);
    get(instance: Option<&Value>, class: &Value) -> Value = slot.get(vm, this, instance, Some(class));
    set(instance: &Value, value: Option<&Value>) -> () = slot.store(vm, this, instance, value);
    init(args: Args<'_>) -> () = slot.init(vm, this, args);
    finalize() -> () = slot.finalize(vm, this);
    call(args: Args<'_>) -> Value = match calling::own_vectorcall(this) {
        Some(function) => call_vector(vm, function, this, args),
        None => slot.call(vm, this, args),
    };
}

pub fn new<const PLACE: usize>(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
    match Place(PLACE).get(class) {
        0 => raise!(vm, TypeError, "cannot create '{}' instances", class.name()),
        // SAFETY: it is the class's own `tp_new`.
        function => unsafe { CSlot(function).instantiate(vm, class, args) },
    }
}

#[inline]
pub unsafe fn call_vector(vm: &Vm, function: calling::Vectorcall, callee: &Value, args: Args<'_>) -> PyResult {
    let result = as_vector(args, |values, names| function(show(callee).0, values, args.len(), names));
    receive_from_call(vm, result, || describe(callee))
}

pub fn call_class(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult {
    // SAFETY: the field is null or the class's vectorcall function, which only a plain metaclass is sure to want used.
    unsafe {
        match std::mem::transmute::<usize, Option<calling::Vectorcall>>(class.c_field(offsets::VECTORCALL).get()) {
            Some(function) if class.header().class().shares_slot(Type::class(), slots::CALL) => {
                call_vector(vm, function, &class.as_value(), args)
            }
            _ => construct(vm, class, args),
        }
    }
}

pub fn call_wrapper(vm: &Vm, wrapper: &SlotWrapper, this: &Value, args: Args<'_>) -> PyResult {
    let (function, row) = wrapper.foreign.get();
    let (slot, row, done) = (CSlot(function), &ROWS[row], |()| Value::none());
    let in_order = |other| if wrapper.special.text == row.names[0] { (this, other) } else { (other, this) };
    // SAFETY: the function came from this row's slot, and the wrapper has checked the receiver and the arguments' number.
    unsafe {
        match row.kind {
            Kind::Unary(_) => slot.unary(vm, this),
            Kind::Operator(_) | Kind::Binary(_) => {
                let (left, right) = in_order(&args[0]);
                slot.binary(vm, left, right)
            }
            Kind::Power | Kind::InPlacePower => {
                let (left, right) = in_order(&args[0]);
                slot.ternary(vm, left, right, args.get(1).unwrap_or(&Value::none()))
            }
            Kind::Repeat(_) => slot.with_index(vm, this, vm.to_index(&args[0], &exc::OverflowError)?),
            Kind::Compare if let Form::Compare(op) = wrapper.special.form => slot.compare(vm, this, &args[0], op),
            Kind::Hash | Kind::Length => slot.measure(vm, this).map(IntoValue::into_value),
            Kind::Bool => slot.truth(vm, this).map(Value::bool),
            Kind::Contains => slot.contains(vm, this, &args[0]).map(Value::bool),
            Kind::Item => slot.with_index(vm, this, position(vm, this, &args[0])?),
            Kind::StoreItem => slot.store_item(vm, this, position(vm, this, &args[0])?, args.get(1)).map(done),
            Kind::Store | Kind::Set => slot.store(vm, this, &args[0], args.get(1)).map(done),
            Kind::GetAttr => slot.binary(vm, this, vm.attribute_name(&args[0])?.value()),
            Kind::SetAttr => slot.store(vm, this, vm.attribute_name(&args[0])?.value(), args.get(1)).map(done),
            Kind::Next => slot.next(vm, this)?.ok_or_else(|| vm.stop_iteration(Value::none())),
            Kind::Get => match (args[0].non_none(), args.get(1).and_then(Value::non_none)) {
                (None, None) => raise!(vm, TypeError, "__get__(None, None) is invalid"),
                (instance, class) => slot.get(vm, this, instance, class),
            },
            Kind::Call => slot.call(vm, this, args),
            Kind::Init => slot.init(vm, this, args).map(done),
            Kind::Finalize => slot.finalize(vm, this).map(done),
            Kind::Compare | Kind::New => unreachable!("no wrapper is made for that"),
        }
    }
}

/// The nearest class whose `tp_new` does not just look for `__new__`.
pub fn first_with_own_new(class: &Type) -> &Type {
    let is_looked_up =
        |class: &Type| closures::behind(Place(table::NEW).get(class)).is_some_and(|closure| closure.owner.is_none());
    std::iter::successors(Some(class), |class| class.base())
        .find(|class| !is_looked_up(class))
        .unwrap_or(Type::object())
}

#[methods]
pub mod foreign_new {
    /// Make an instance of the class that is given first.
    #[method("(*args, **kwargs)")]
    fn __new__(vm: &Vm, owner: &Type, args: Args<'_>) -> PyResult {
        let (class, args) = class_to_make(vm, owner, args)?;
        let (function, solid) = (Place(table::NEW).get(owner), first_with_own_new(class));
        if Place(table::NEW).get(solid) == function {
            // SAFETY: it is the `tp_new` that makes instances of this class.
            return unsafe { CSlot(function).instantiate(vm, class, args) };
        }
        let (base, name) = (owner.name(), class.name());
        raise!(vm, TypeError, "{base}.__new__({name}) is not safe, use {}.__new__()", solid.name())
    }
}

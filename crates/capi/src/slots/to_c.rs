//! The C slots of native and Python classes, which call the runtime's own.
//!
//! Each is entered through a stub, with six arguments of which the last is its closure.

use scoria_object::protocol::construct;
use scoria_object::slots::Slot;
use scoria_object::types::wrapper::{compare_objects, initialize_object};

use super::table::{Kind, Row};
use crate::calling::{from_dict, unboxed};
use crate::closures::{self, Closure};
use crate::prelude::*;

impl Closure {
    fn row(&self) -> &'static Row {
        self.row.expect("a slot's closure has its row")
    }

    fn optional<F: Copy>(&self, slot: Slot<F>, receiver: &Value) -> Option<F> {
        self.owner.unwrap_or(receiver.class()).slot(slot)
    }

    fn slot<F: Copy>(&self, vm: &Vm, slot: Slot<F>, receiver: &Value) -> PyResult<F> {
        vm.check_stack(" while calling a Python object")?;
        let missing =
            || raise!(vm, TypeError, "'{}' object does not support {}", receiver.type_name(), self.row().names[0]);
        self.optional(slot, receiver).map_or_else(missing, Ok)
    }

    /// Whether this is the slot of an operand's type.
    fn belongs_to(&self, operand: &Value) -> bool {
        match self.owner {
            Some(owner) => operand.class().is_subtype_of(owner),
            None => closures::behind(self.row().place.get(operand.class())).is_some_and(|other| other.owner.is_none()),
        }
    }

    /// Tries the plain method of the left operand and then the reflected one of the right, where they are this slot's.
    fn operate<F: Copy>(
        &self,
        operands: [&Value; 2],
        slots: [Slot<F>; 2],
        call: impl Fn(F, &Value, &Value) -> PyResult,
    ) -> PyResult {
        let [left, right] = operands;
        for (slot, this, other) in [(slots[0], left, right), (slots[1], right, left)] {
            if let Some(method) = self.optional(slot, this).filter(|_| self.belongs_to(this)) {
                let result = call(method, this, other)?;
                if !result.is_not_implemented() || left.class().is(right.class()) {
                    return Ok(result);
                }
            }
        }
        Ok(Value::not_implemented())
    }

    fn store(&self, vm: &Vm, this: &Value, key: &Value, value: Option<Obj>) -> PyResult<()> {
        match value {
            Some(value) => self.slot(vm, slots::SETITEM, this)?(vm, this, key, &value),
            None => self.slot(vm, slots::DELITEM, this)?(vm, this, key),
        }
    }

    /// C has counted a negative index from the end already, so a native sequence must not do it again.
    fn index(&self, index: isize) -> Value {
        Value::int(if index < 0 && self.owner.is_some() { i64::from(i32::MIN) << 16 } else { index as i64 })
    }
}

/// The C function for a kind of slot.
pub fn entry(kind: Kind) -> usize {
    macro_rules! entries {
        ($vm:ident, $closure:ident; $($kind:pat => |$a:ident: $A:ty, $b:tt: $B:ty, $c:tt: $C:ty| -> $result:ty $body:block)*) => {
            match kind {$(
                #[allow(unused_variables, clippy::redundant_closure_call)]
                $kind => {
                    unsafe extern "C" fn entry($a: $A, $b: $B, $c: $C, _: usize, _: usize, $closure: &Closure) -> <$result as IntoC>::Raw {
                        let ($vm, $kind) = (enter(false), $closure.row().kind) else { unreachable!() };
                        leave::<$result>((|| $body)())
                    }
                    entry as *const () as usize
                }
            )*}
        };
    }
    entries! { vm, closure;
        Kind::Unary(slot) => |this: Obj, _: usize, _: usize| -> Value { closure.slot(vm, slot, &this)?(vm, &this.unboxed()) }
        Kind::Operator(op) => |left: Obj, right: Obj, _: usize| -> Value {
            closure.operate([&left.unboxed(), &right.unboxed()], [op.slot(), op.reflected_slot()], |method, this, other| method(vm, this, other))
        }
        Kind::Power => |left: Obj, right: Obj, modulus: Obj| -> Value {
            let operands = [&*left.unboxed(), &*right.unboxed()].map(Value::clone);
            if modulus.is_none() {
                return closure.operate(operands.each_ref(), [slots::POW, slots::RPOW], |method, this, other| method(vm, this, other));
            }
            closure.operate(operands.each_ref(), [slots::POW_MOD, slots::RPOW_MOD], |method, this, other| method(vm, this, other, &modulus))
        }
        Kind::Binary(slot) => |this: Obj, other: Obj, _: usize| -> Value { closure.slot(vm, slot, &this)?(vm, &this, &other.unboxed()) }
        Kind::InPlacePower => |this: Obj, other: Obj, _: usize| -> Value { closure.slot(vm, slots::IPOW, &this)?(vm, &this, &other.unboxed()) }
        Kind::Repeat(slot) => |this: Obj, count: isize, _: usize| -> Value { closure.slot(vm, slot, &this)?(vm, &this, count) }
        Kind::Compare => |this: Obj, other: Obj, op: c_int| -> Value {
            let compare = closure.optional(slots::COMPARE, &this).unwrap_or(compare_objects);
            compare(vm, &this.unboxed(), &other.unboxed(), CompareOp::ALL[op as usize])
        }
        Kind::Hash => |this: Obj, _: usize, _: usize| -> i64 {
            closure.slot(vm, slots::HASH, &this)?(vm, &this.unboxed()).map(|hash| if hash == -1 { -2 } else { hash })
        }
        Kind::Bool => |this: Obj, _: usize, _: usize| -> bool { closure.slot(vm, slots::BOOL, &this)?(vm, &this.unboxed()) }
        Kind::Length => |this: Obj, _: usize, _: usize| -> usize { closure.slot(vm, slots::LEN, &this)?(vm, &this) }
        Kind::Store => |this: Obj, key: Obj, value: Option<Obj>| -> () { closure.store(vm, &this, &key.unboxed(), value) }
        Kind::Item => |this: Obj, index: isize, _: usize| -> Value { closure.slot(vm, slots::GETITEM, &this)?(vm, &this, &closure.index(index)) }
        Kind::StoreItem => |this: Obj, index: isize, value: Option<Obj>| -> () { closure.store(vm, &this, &closure.index(index), value) }
        Kind::Contains => |this: Obj, item: Obj, _: usize| -> bool { closure.slot(vm, slots::CONTAINS, &this)?(vm, &this, &item.unboxed()) }
        Kind::Next => |this: Obj, _: usize, _: usize| -> Option<Value> { closure.slot(vm, slots::NEXT, &this)?(vm, &this) }
        Kind::GetAttr => |this: Obj, name: Obj, _: usize| -> Value {
            let (name, Some(owner)) = (vm.attribute_name(&name)?, closure.owner) else { return vm.get_attr(&this, &*vm.attribute_name(&name)?) };
            let found = match owner.slot(slots::GETATTRIBUTE) {
                Some(get) => get(vm, &this, &name),
                None => vm.generic_get_attr(&this, &name).and_then(|found| found.ok_or_else(|| vm.no_attribute(&this, &name))),
            };
            let Some(fallback) = owner.slot(slots::GETATTR) else { return found };
            found.catch(vm, &exc::AttributeError)?.map_or_else(|| fallback(vm, &this, &name), Ok)
        }
        Kind::SetAttr => |this: Obj, name: Obj, value: Option<Obj>| -> () {
            closure.slot(vm, slots::SETATTR, &this)?(vm, &this, &*vm.attribute_name(&name)?, value.as_deref())
        }
        Kind::Get => |this: Obj, instance: Option<Obj>, class: Option<Obj>| -> Value {
            let class = class.map_or_else(|| instance.map(|instance| instance.class().to_value()).into_value(), Obj::to_value);
            closure.slot(vm, slots::GET, &this)?(vm, &this, instance.as_deref().and_then(Value::non_none), &class)
        }
        Kind::Set => |this: Obj, instance: Obj, value: Option<Obj>| -> () {
            closure.slot(vm, slots::SET, &this)?(vm, &this, &instance, value.as_deref())
        }
        Kind::Call => |this: Obj, positional: &Tuple, keywords: Option<&Dict>| -> Value {
            let call = closure.slot(vm, slots::CALL, &this)?;
            // A class's own vectorcall function may be falling back on this.
            let class = this.downcast::<Type>().filter(|_| closure.owner.is_some());
            from_dict(vm, positional, keywords, |args| {
                unboxed(args, |args| class.map_or_else(|| call(vm, &this, args), |class| construct(vm, class, args)))
            })
        }
        Kind::New => |class: &Type, positional: Option<&Tuple>, keywords: Option<&Dict>| -> Value {
            let new = closure.owner.unwrap_or(class).slot(slots::NEW).map_or_else(|| bad_call(vm), Ok)?;
            from_dict(vm, positional.map_or(&[], Tuple::as_slice), keywords, |args| unboxed(args, |args| new(vm, class, args)))
        }
        Kind::Init => |this: Obj, positional: Option<&Tuple>, keywords: Option<&Dict>| -> () {
            let init = closure.optional(slots::INIT, &this).unwrap_or(initialize_object);
            from_dict(vm, positional.map_or(&[], Tuple::as_slice), keywords, |args| unboxed(args, |args| init(vm, &this, args)))
        }
        Kind::Finalize => |this: Obj, _: usize, _: usize| -> Void {
            vm.run_aside(|| {
                if closure.slot(vm, slots::DEL, &this).and_then(|finalize| finalize(vm, &this)).is_err() {
                    vm.report_unraisable("Exception ignored while calling deallocator", None);
                }
            });
            Ok(Void)
        }
    }
}

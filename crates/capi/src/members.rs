//! The fields and the computed attributes of types from C.

use scoria_object::builtin::descriptor::{GetSet, SlotMember};
use scoria_object::foreign::{GetSetDef, MemberDef};
use scoria_object::native::PropertyDef;

use crate::calling::{call_c, receive, show, show_optional, status};
use crate::prelude::*;

pub const OBJECT: c_int = 6;
pub const READ_ONLY: c_int = 1;
/// The offset counts from the end of the base's fields.
pub const RELATIVE: c_int = 8;
const BOOL: c_int = 14;
const CHAR: c_int = 7;

/// The size and the signedness of a kind of member that is an integer.
fn integer_kind(kind: c_int) -> Option<(usize, bool)> {
    Some(match kind {
        8 | 9 => (1, kind == 8),
        0 | 10 => (2, kind == 0),
        1 | 11 => (4, kind == 1),
        2 | 17 | 19 => (8, true),
        12 | 18 => (8, false),
        _ => return None,
    })
}

pub fn get_property(vm: &Vm, property: &GetSet, instance: &Value) -> PyResult {
    let Some(definition) = property.foreign().filter(|definition| definition.get != 0) else {
        return raise!(
            vm,
            AttributeError,
            "attribute '{}' of '{}' objects is not readable",
            property.name,
            property.owner.name()
        );
    };
    // SAFETY: the descriptor has checked that the instance is of its class.
    receive(vm, unsafe { call_c!(definition.get; show(instance).0, definition.closure => Option<Value>) })
}

pub fn set_property(vm: &Vm, property: &GetSet, instance: &Value, value: Option<&Value>) -> PyResult<()> {
    let definition = property.foreign().expect("only a property from C comes here");
    // SAFETY: the descriptor has checked that the instance is of its class, and that there is a setter.
    status(vm, unsafe {
        call_c!(definition.set; show(instance).0, show_optional(value).0, definition.closure => c_int)
    })
    .map(drop)
}

pub fn get_member(vm: &Vm, member: &SlotMember, instance: &Value) -> PyResult {
    // SAFETY: the descriptor has checked that the instance is of its class.
    unsafe { exported::PyMember_GetOne(vm, instance.word() as _, member.foreign.unwrap_unchecked()) }
}

pub fn set_member(vm: &Vm, member: &SlotMember, instance: &Value, value: Option<&Value>) -> PyResult<()> {
    // SAFETY: the descriptor has checked that the instance is of its class, and the value outlives the call.
    unsafe {
        let value = value.map(|value| Obj::from_word(value.word()));
        exported::PyMember_SetOne(vm, instance.word() as _, member.foreign.unwrap_unchecked(), value)
    }
}

#[exports]
pub mod exported {
    pub fn PyMember_GetOne(vm: &Vm, object: *const u8, member: *const MemberDef) -> PyResult {
        let (place, kind) = (object.offset((*member).offset), (*member).kind);
        if let Some((size, signed)) = integer_kind(kind) {
            return Ok(scoria_numeric::Big::from_bytes(items(place, size), true, signed).into_value());
        }
        Ok(match kind {
            OBJECT | MemberDef::OPTIONAL_OBJECT if let Some(value) = &*place.cast::<Option<Value>>() => {
                value.unboxed().to_value()
            }
            MemberDef::OPTIONAL_OBJECT => {
                return Err(vm.no_attribute(&Obj::from_word(object as u64), &Str::new(<&str>::from_c((*member).name)?)));
            }
            OBJECT | 20 => Value::none(),
            3 => Value::float(place.cast::<f32>().read_unaligned().into()),
            4 => Value::float(place.cast::<f64>().read_unaligned()),
            5 => <Option<&str>>::from_c(*place.cast())?.into_value(),
            13 => <&str>::from_c(place.cast())?.into_value(),
            CHAR => utf8(items(place, 1))?.into_value(),
            BOOL => Value::bool(*place != 0),
            _ => return raise!(vm, SystemError, "bad memberdescr type"),
        })
    }

    pub fn PyMember_SetOne(vm: &Vm, object: *mut u8, member: *const MemberDef, value: Option<Obj>) -> PyResult<()> {
        let (place, kind) = (object.offset((*member).offset), (*member).kind);
        if (*member).flags & READ_ONLY != 0 {
            return raise!(vm, AttributeError, "readonly attribute");
        }
        if kind == OBJECT || kind == MemberDef::OPTIONAL_OBJECT {
            let old = (*place.cast::<OptField>()).replace(value.map(|value| expose(value.to_value())));
            let was_unset = old.is_none() && value.is_none() && kind != OBJECT;
            return if was_unset {
                Err(vm.error(&exc::AttributeError, <&str>::from_c((*member).name)?))
            } else {
                Ok(())
            };
        }
        let Some(value) = value else { return raise!(vm, TypeError, "can't delete numeric/char attribute") };
        if let Some((size, signed)) = integer_kind(kind) {
            let int = if signed {
                vm.to_integer::<i64>(&value, "long")?.into()
            } else {
                vm.to_integer::<i128>(&value, "long")?
            };
            if !(i64::MIN.into()..=u64::MAX.into()).contains(&int) {
                return raise!(vm, OverflowError, "Python int too large to convert to C unsigned long");
            }
            place.copy_from(int.to_le_bytes().as_ptr(), size);
            let fits = matches!((int >> (8 * size - usize::from(signed)), signed), (0, _) | (-1, true));
            return if fits {
                Ok(())
            } else {
                vm.warn(&exc::RuntimeWarning, "Truncation of value to fit its field", 1)
            };
        }
        match kind {
            3 => place.cast::<f32>().write_unaligned(vm.to_f64(&value)? as f32),
            4 => place.cast::<f64>().write_unaligned(vm.to_f64(&value)?),
            BOOL if let Some(truth) = value.as_bool() => *place = truth.into(),
            BOOL => return raise!(vm, TypeError, "attribute value type must be bool"),
            CHAR if let Some(&[byte]) = value.downcast::<Str>().and_then(Str::as_str).map(str::as_bytes) => {
                *place = byte
            }
            CHAR => return raise!(vm, TypeError, "bad argument type for built-in operation"),
            _ => return raise!(vm, TypeError, "readonly attribute"),
        }
        Ok(())
    }

    pub fn PyDescr_NewMember(class: TypePtr, member: *const MemberDef) -> PyResult<Ref<SlotMember>> {
        crate::activate();
        Ok(SlotMember::for_foreign_field(&*class, Str::intern(<&str>::from_c((*member).name)?), &*member))
    }

    pub fn PyDescr_NewGetSet(class: TypePtr, definition: *const GetSetDef) -> PyResult<Ref<GetSet>> {
        static UNUSED: PropertyDef =
            PropertyDef { name: "", doc: "", is_member: false, get: |vm, _| bad_call(vm), set: None };
        crate::activate();
        let property = GetSet::named(&*class, Str::intern(<&str>::from_c((*definition).name)?), &UNUSED);
        property.c_definition.set(definition);
        Ok(property)
    }
}

//! Struct fields that are Python attributes.

use std::cell::Cell;

use super::{FromArg, IntoValue, assigned};
use crate::{Class, Field, Handle, OptField, PyResult, Ref, Value, Vm};

pub trait LoadMember {
    fn load(&self) -> Value;
}

pub trait StoreMember {
    /// No value means deletion.
    fn store(&self, vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<()>;
}

macro_rules! load_member {
    ($($(<$generic:ident: $($bound:path),*>)? for $ty:ty: |$field:ident| $body:expr;)*) => {$(
        impl$(<$generic: $($bound +)*>)? LoadMember for $ty {
            #[inline]
            fn load(&self) -> Value {
                let $field = self;
                $body.into_value()
            }
        }
    )*};
}

load_member! {
    for Value: |value| value;
    <T: Class> for Ref<T>: |object| object;
    for Field: |field| field.get();
    <H: Handle> for OptField<H>: |field| field.get_or_none();
    <T: LoadMember> for Option<T>: |field| field.as_ref().map(T::load);
    <T: Copy, IntoValue> for Cell<T>: |cell| cell.get();
    for bool: |field| *field;
    for i32: |field| *field;
    for u32: |field| *field;
    for i64: |field| *field;
    for isize: |field| *field;
    for usize: |field| *field;
    for f64: |field| *field;
}

/// Deleting it leaves `None`.
impl StoreMember for Field {
    fn store(&self, _: &Vm, _: &str, value: Option<&Value>) -> PyResult<()> {
        self.set(value.cloned().unwrap_or_default());
        Ok(())
    }
}

/// Deleting it, or assigning `None`, empties it.
impl<H: Handle + for<'a> FromArg<'a>> StoreMember for OptField<H> {
    fn store(&self, vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<()> {
        let value = value.and_then(Value::non_none);
        self.set(value.map(|value| assigned::<H>(vm, name, Some(value))).transpose()?);
        Ok(())
    }
}

impl<T: Copy + IntoValue + for<'a> FromArg<'a>> StoreMember for Cell<T> {
    fn store(&self, vm: &Vm, name: &str, value: Option<&Value>) -> PyResult<()> {
        let Some(given) = value else { return crate::raise!(vm, TypeError, "can't delete numeric/char attribute") };
        if self.load().as_bool().is_some() && given.as_bool().is_none() {
            return crate::raise!(vm, TypeError, "attribute value type must be bool");
        }
        self.set(assigned(vm, name, value)?);
        Ok(())
    }
}

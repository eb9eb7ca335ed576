//! Conversions between Python values and the Rust types of builtins' parameters and results.

use scoria_numeric::{Big, BigRef};
use scoria_text::{Text, TextBuf};

use crate::{Borrowed, Bytes, Class, Complex, Int, List, PyResult, Raised, Ref, Str, Tuple, Type, Value, Vm, exc};

/// Why an argument did not convert.
pub enum Mismatch {
    Raised,
    /// It is not an instance of this class.
    Class(&'static Type),
    /// It is not what this describes, as in "must be {description}, not int".
    Expected(&'static str),
}

impl From<Raised> for Mismatch {
    #[inline]
    fn from(_: Raised) -> Self {
        Self::Raised
    }
}

impl Mismatch {
    #[cold]
    pub fn raise(self, vm: &Vm, subject: std::fmt::Arguments<'_>, value: &Value) -> Raised {
        let expected = match self {
            Self::Raised => return Raised,
            Self::Class(class) => class.name(),
            Self::Expected(description) => description.into(),
        };
        let found = if value.is_none() { "None".to_owned() } else { value.type_name() };
        vm.error(&exc::TypeError, format_args!("{subject} must be {expected}, not {found}"))
    }
}

/// A type that a builtin's parameter can have. Ints and floats have no `&Int` or `&Float` form.
pub trait FromArg<'a>: Sized {
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch>;
}

impl<'a> FromArg<'a> for &'a Value {
    #[inline(always)]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        Ok(value)
    }
}

impl FromArg<'_> for Value {
    #[inline(always)]
    fn from_arg(_: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(value.clone())
    }
}

impl<'a, T: Class> FromArg<'a> for &'a T {
    #[inline(always)]
    fn from_arg(_: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        value.downcast().ok_or(Mismatch::Class(T::class()))
    }
}

impl<T: Class> FromArg<'_> for Ref<T> {
    #[inline(always)]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        <&T>::from_arg(vm, value).map(Class::to_ref)
    }
}

/// `None` converts to `None`.
impl<'a, T: FromArg<'a>> FromArg<'a> for Option<T> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        value.non_none().map(|value| T::from_arg(vm, value)).transpose()
    }
}

impl<'a> FromArg<'a> for &'a str {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        Ok(<&Str>::from_arg(vm, value)?.to_str(vm)?)
    }
}

impl<'a> FromArg<'a> for Text<'a> {
    #[inline]
    fn from_arg(vm: &Vm, value: &'a Value) -> Result<Self, Mismatch> {
        <&Str>::from_arg(vm, value).map(Str::text)
    }
}

/// By truthiness.
impl FromArg<'_> for bool {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(vm.truth(value)?)
    }
}

impl FromArg<'_> for f64 {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
        Ok(vm.to_f64(value)?)
    }
}

/// A Rust value that has a Python equivalent.
pub trait IntoValue: Sized {
    fn into_value(self) -> Value;

    /// How much memory the conversion may take, if the program chooses that.
    #[inline(always)]
    fn room_needed(&self) -> usize {
        0
    }

    /// As [`IntoValue::into_value`], for contents of any size. What a native function returns is converted this way.
    #[inline(always)]
    fn try_into_value(self, vm: &Vm) -> PyResult {
        vm.ensure_room(self.room_needed()).map(|()| self.into_value())
    }
}

/// UTF-8 beyond ASCII is decoded into a buffer and then copied, at up to four bytes for each of its own.
#[inline(always)]
fn room_for_utf8(text: &str) -> usize {
    if text.len() < 1 << 16 || text.is_ascii() { text.len() } else { 8 * text.len() }
}

macro_rules! integers {
    ($($ty:ty: $c_name:literal),*) => {$(
        /// Through `__index__`.
        impl FromArg<'_> for $ty {
            #[inline]
            fn from_arg(vm: &Vm, value: &Value) -> Result<Self, Mismatch> {
                match value.as_small_int().and_then(|int| <$ty>::try_from(int).ok()) {
                    Some(int) => Ok(int),
                    None => Ok(vm.to_integer(value, $c_name)?),
                }
            }
        }

        impl IntoValue for $ty {
            #[inline(always)]
            fn into_value(self) -> Value {
                i64::try_from(self).map_or_else(|_| Int::from_i128(self as i128), Value::int)
            }
        }
    )*};
}

integers!(i8: "char", i16: "short", i32: "int", i64: "long", isize: "ssize_t", i128: "long long");
integers!(u8: "unsigned char", u16: "unsigned short", u32: "unsigned int", u64: "unsigned long", usize: "size_t");

macro_rules! into_value {
    ($($(<$($generic:ident: $bound:path),*>)? for $ty:ty: |$value:pat_param| $body:expr $(, needs $room:expr)?;)*) => {$(
        impl$(<$($generic: $bound),*>)? IntoValue for $ty {
            #[inline]
            fn into_value(self) -> Value {
                let $value = self;
                $body
            }

            $(#[inline(always)]
            fn room_needed(&self) -> usize {
                let $value = self;
                $room
            })?
        }
    )*};
}

into_value! {
    for Value: |value| value;
    for &Value: |value| value.clone();
    for Borrowed<'_>: |value| value.to_value();
    <T: Class> for Ref<T>: |object| object.into();
    <T: Class> for &Ref<T>: |object| object.to_value();
    <T: Class> for &T: |object| object.to_value();
    <T: IntoValue> for Option<T>: |option| option.map_or_else(Value::none, T::into_value),
        needs option.as_ref().map_or(0, T::room_needed);
    for (): |()| Value::none();
    for bool: |truth| Value::bool(truth);
    for f64: |float| Value::float(float);
    for Big: |int| Int::from_big(int.view()), needs int.view().room_needed();
    for BigRef<'_>: |int| Int::from_big(int), needs size_of_val(int.digits);
    for scoria_numeric::Complex: |value| Complex::new(value).into();
    for &str: |text| Str::new(text).into(), needs room_for_utf8(text);
    for String: |text| Str::new(&text).into(), needs room_for_utf8(text);
    for Text<'_>: |text| Str::from_text(text).into(), needs text.len() * text.width();
    for TextBuf: |text| Str::from_text(text.as_text()).into(), needs text.try_text().map_or(text.len(), |text| text.room_needed());
    for &[u8]: |bytes| Bytes::new(bytes).into(), needs bytes.len();
    for Vec<u8>: |bytes| Bytes::new(&bytes).into(), needs bytes.len();
    for Vec<Value>: |items| List::from_vec(items).into(), needs size_of_val(&items[..]);
    <A: IntoValue, B: IntoValue> for (A, B): |(a, b)| Tuple::new([a.into_value(), b.into_value()]).into(),
        needs a.room_needed() + b.room_needed();
    <A: IntoValue, B: IntoValue, C: IntoValue> for (A, B, C): |(a, b, c)| crate::tuple![a, b, c].into(),
        needs a.room_needed() + b.room_needed() + c.room_needed();
}

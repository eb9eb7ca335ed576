//! Conversions between Rust's values and Python's.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use scoria_object::{Buffer, Dict, FromArg, IntoValue, List, Str, Tuple, Value, Vm, raise};

use super::{Error, Object, Result, enter};

/// A Rust value that has a Python equivalent.
pub trait IntoPython {
    fn into_python(self) -> Result<Object>;
}

/// A Rust value that can be read from a Python one.
pub trait FromPython: Sized {
    fn from_python(object: &Object) -> Result<Self>;
}

/// The positional arguments of a call: a tuple of up to eight values, or a vector.
pub trait Arguments {
    fn into_objects(self) -> Result<Vec<Object>>;
}

/// Python's `bytes`. A plain `Vec<u8>` is a list of ints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

fn build<T: IntoValue>(make: impl FnOnce(&Vm) -> T) -> Result<Object> {
    enter(|vm| Ok(Object::wrap(make(vm))))
}

fn read<'a, T: FromArg<'a>>(vm: &Vm, value: &'a Value) -> scoria_object::PyResult<T> {
    T::from_arg(vm, value).map_err(|mismatch| mismatch.raise(vm, format_args!("the value"), value))
}

fn values(vm: &Vm, objects: &[Object]) -> Vec<Value> {
    objects.iter().map(|object| object.value(vm).clone()).collect()
}

macro_rules! into_python {
    ($($ty:ty),*) => {$(
        impl IntoPython for $ty {
            fn into_python(self) -> Result<Object> {
                build(|_| self)
            }
        }
    )*};
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        into_python!($ty);

        impl FromPython for $ty {
            fn from_python(object: &Object) -> Result<Self> {
                enter(|vm| read(vm, object.value(vm)))
            }
        }
    )*};
}

into_python!((), &str, String);
numbers!(bool, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);

impl FromPython for String {
    fn from_python(object: &Object) -> Result<Self> {
        enter(|vm| read::<&str>(vm, object.value(vm)).map(str::to_owned))
    }
}

impl IntoPython for Bytes {
    fn into_python(self) -> Result<Object> {
        build(|_| self.0)
    }
}

impl FromPython for Bytes {
    fn from_python(object: &Object) -> Result<Self> {
        enter(|vm| Ok(Self(Buffer::new(vm, object.value(vm))?.to_vec())))
    }
}

impl IntoPython for Object {
    fn into_python(self) -> Result<Object> {
        Ok(self)
    }
}

impl IntoPython for &Object {
    fn into_python(self) -> Result<Object> {
        Ok(self.clone())
    }
}

impl FromPython for Object {
    fn from_python(object: &Object) -> Result<Self> {
        Ok(object.clone())
    }
}

impl<T: IntoPython> IntoPython for Option<T> {
    fn into_python(self) -> Result<Object> {
        self.map_or_else(|| ().into_python(), T::into_python)
    }
}

impl<T: FromPython> FromPython for Option<T> {
    fn from_python(object: &Object) -> Result<Self> {
        (!object.is_none()).then(|| object.extract()).transpose()
    }
}

impl<T: IntoPython> Arguments for Vec<T> {
    fn into_objects(self) -> Result<Vec<Object>> {
        self.into_iter().map(T::into_python).collect()
    }
}

impl<T: IntoPython> IntoPython for Vec<T> {
    fn into_python(self) -> Result<Object> {
        let items = self.into_objects()?;
        build(|vm| List::from_vec(values(vm, &items)))
    }
}

/// Any iterable but a string, which is nearly always a mistake.
impl<T: FromPython> FromPython for Vec<T> {
    fn from_python(object: &Object) -> Result<Self> {
        enter(|vm| match object.value(vm).is_a::<Str>() {
            true => raise!(vm, TypeError, "the value must be a collection, not str"),
            false => Ok(()),
        })?;
        object.iter()?.map(|item| item?.extract()).collect()
    }
}

fn dict(pairs: impl IntoIterator<Item = (impl IntoPython, impl IntoPython)>) -> Result<Object> {
    let dict = build(|_| Dict::new())?;
    pairs.into_iter().try_for_each(|(key, value)| dict.set_item(key, value))?;
    Ok(dict)
}

fn pairs<K: FromPython, V: FromPython, Map: FromIterator<(K, V)>>(mapping: &Object) -> Result<Map> {
    let copy = enter(|vm| {
        let copy = Dict::new();
        copy.update(vm, mapping.value(vm)).map(|()| Object::wrap(copy))
    })?;
    copy.call_method("items", ())?.iter()?.map(|pair| pair?.extract()).collect()
}

impl<K: IntoPython, V: IntoPython, S> IntoPython for HashMap<K, V, S> {
    fn into_python(self) -> Result<Object> {
        dict(self)
    }
}

impl<K: IntoPython, V: IntoPython> IntoPython for BTreeMap<K, V> {
    fn into_python(self) -> Result<Object> {
        dict(self)
    }
}

impl<K: FromPython + Eq + Hash, V: FromPython, S: BuildHasher + Default> FromPython for HashMap<K, V, S> {
    fn from_python(object: &Object) -> Result<Self> {
        pairs(object)
    }
}

impl<K: FromPython + Ord, V: FromPython> FromPython for BTreeMap<K, V> {
    fn from_python(object: &Object) -> Result<Self> {
        pairs(object)
    }
}

fn exactly<const N: usize>(object: &Object) -> Result<[Object; N]> {
    let items: Vec<Object> = object.extract()?;
    let found = items.len();
    let plural = if N == 1 { "" } else { "s" };
    items.try_into().map_err(|_| Error::new("TypeError", format!("expected {N} value{plural}, got {found}")))
}

impl Arguments for () {
    fn into_objects(self) -> Result<Vec<Object>> {
        Ok(Vec::new())
    }
}

/// The empty tuple, which is what a native function without parameters is called with.
impl FromPython for () {
    fn from_python(object: &Object) -> Result<Self> {
        exactly::<0>(object).map(drop)
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $First:ident $($item:ident $Item:ident)*) => {
        tuples!(@ $first $First $($item $Item)*);
        tuples!($($item $Item)*);
    };
    (@ $($item:ident $Item:ident)*) => {
        impl<$($Item: IntoPython),*> Arguments for ($($Item,)*) {
            fn into_objects(self) -> Result<Vec<Object>> {
                let ($($item,)*) = self;
                Ok(vec![$($item.into_python()?),*])
            }
        }

        impl<$($Item: IntoPython),*> IntoPython for ($($Item,)*) {
            fn into_python(self) -> Result<Object> {
                let items = self.into_objects()?;
                build(|vm| Tuple::from_vec(values(vm, &items)))
            }
        }

        impl<$($Item: FromPython),*> FromPython for ($($Item,)*) {
            fn from_python(object: &Object) -> Result<Self> {
                let [$($item),*] = exactly(object)?;
                Ok(($($item.extract()?,)*))
            }
        }
    };
}

tuples!(a A b B c C d D e E f F g G h H);

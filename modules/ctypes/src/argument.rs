//! Python values as the arguments of C functions.

use libffi_sys::ffi_type;
use scoria_object::prelude::*;

use crate::ctype::{CType, Kind};
use crate::data::Data;
use crate::memory::{Place, Room};
use crate::scalar::{Scalar, low_bits};

const ADDRESS: Scalar = Scalar::new(b'P');

#[derive(Clone, Trace)]
pub struct Argument {
    /// Without one, the argument is a structure or union, which `record` describes.
    #[untraced]
    scalar: Option<Scalar>,
    #[untraced]
    bits: [u64; 4],
    kept: Value,
    #[untraced]
    record: Option<(*mut ffi_type, Place)>,
}

impl Argument {
    fn of_scalar(vm: &Vm, scalar: Scalar, value: &Value) -> PyResult<Self> {
        let room = Room::default();
        let kept = scalar.store(vm, room.place(), value)?;
        Ok(Self { scalar: Some(scalar), bits: room.place().read(), kept, record: None })
    }

    pub fn of_address(place: Place, kept: Value) -> Self {
        Self { scalar: Some(ADDRESS), bits: [place.0 as u64, 0, 0, 0], kept, record: None }
    }

    fn of_data(data: &Data) -> Self {
        let (ctype, kept, room) = (data.ctype(), data.to_value(), Room::default());
        match ctype.kind {
            Kind::Array => Self::of_address(data.place(), kept),
            Kind::Pointer | Kind::Function => Self::of_address(data.place().read(), kept),
            Kind::Simple(scalar) => {
                room.place().copy_from(data.place(), scalar.size());
                Self { scalar: Some(scalar), bits: room.place().read(), kept, record: None }
            }
            Kind::Structure | Kind::Union => {
                let record = Some((ctype.ffi_type(), data.place()));
                Self { scalar: None, bits: [0; 4], kept: (kept, ctype).into_value(), record }
            }
        }
    }

    /// The conversion of a value for which no type is declared.
    pub fn guess(vm: &Vm, value: &Value, position: usize) -> PyResult<Self> {
        if let Some(data) = value.downcast::<Data>() {
            return Ok(Self::of_data(data));
        }
        if let Some(parameter) = value.downcast::<Parameter>() {
            return Ok(parameter.argument.clone());
        }
        if value.is_a::<Int>() {
            let bits = vm.to_integer::<i128>(value, "long").catch(vm, &exc::OverflowError)?;
            if !bits.is_some_and(|bits| (i64::MIN.into()..=u64::MAX.into()).contains(&bits)) {
                return raise!(vm, OverflowError, "int too long to convert");
            }
            return Self::of_scalar(vm, Scalar::new(b'i'), value);
        }
        if value.is_none() || value.is_a::<Bytes>() || value.is_a::<Str>() {
            return Self::of_scalar(vm, Scalar::new(if value.is_a::<Str>() { b'Z' } else { b'z' }), value);
        }
        match stand_in(vm, value)? {
            Some(other) => Self::guess(vm, &other, position),
            None => raise!(vm, TypeError, "Don't know how to convert parameter {position}"),
        }
    }

    /// Also keeps what the argument was guessed from, which may own the memory that it points to.
    pub fn keeping(self, origin: Value) -> Self {
        if self.kept.is(&origin) || !origin.class().is_heap_type() {
            self
        } else {
            Self { kept: (self.kept, origin).into_value(), ..self }
        }
    }

    /// The type and the address that libffi takes. The address lasts until this argument moves.
    pub fn for_ffi(&self) -> (*mut ffi_type, Place) {
        self.record.unwrap_or_else(|| (self.scalar.unwrap_or(ADDRESS).ffi_type(), Place::of(&self.bits)))
    }
}

/// A converted argument, as `byref` returns.
#[class(name = "_ctypes.CArgObject", methods(parameter_methods))]
pub struct Parameter {
    head: Object,
    argument: Argument,
}

#[methods]
mod parameter_methods {
    /// The object that the argument refers to.
    #[getter]
    fn _obj(parameter: &Parameter) -> Value {
        parameter.argument.kept.clone()
    }

    #[slot]
    fn __repr__(vm: &Vm, parameter: &Parameter) -> PyResult<String> {
        let Argument { scalar, bits, .. } = &parameter.argument;
        let code = scalar.map_or(b'V', |scalar| scalar.code);
        let shown = match scalar {
            Some(scalar) if scalar.is_integer() || b"fd".contains(&code) => {
                format!("({})", vm.repr(&scalar.load(vm, Place::of(bits))?)?)
            }
            _ if code == b'c' => match bits[0] as u8 {
                byte @ b' '..=b'~' if !b"'\\".contains(&byte) => format!("('{}')", char::from(byte)),
                byte => format!("('\\x{byte:02x}')"),
            },
            _ if b"zZP".contains(&code) && bits[0] == 0 => "((nil))".to_owned(),
            _ if b"zZP".contains(&code) => format!("({:#x})", bits[0]),
            _ => format!("at {:#x}", parameter.address()),
        };
        Ok(format!("<cparam '{}' {shown}>", char::from(code)))
    }
}

/// What `from_param` makes of a value.
pub enum Converted {
    /// `Argument::guess` gets it right.
    Suitable(Value),
    Ready(Argument),
}

impl IntoValue for Converted {
    fn into_value(self) -> Value {
        match self {
            Self::Suitable(value) => value,
            Self::Ready(argument) => Parameter { head: Object::NEW, argument }.create().into(),
        }
    }
}

fn stand_in(vm: &Vm, value: &Value) -> PyResult<Option<Value>> {
    vm.check_stack(" while processing _as_parameter_")?;
    vm.lookup_attr(value, intern!("_as_parameter_"))
}

/// The object that a `byref` result points to.
fn referent(value: &Value) -> Option<&Value> {
    let argument = &value.downcast::<Parameter>()?.argument;
    (argument.scalar == Some(ADDRESS)).then_some(&argument.kept)
}

/// For `c_void_p`, `c_char_p` and `c_wchar_p`.
fn convert_untyped(vm: &Vm, code: u8, value: &Value) -> PyResult<Option<Converted>> {
    let ready = |code| Argument::of_scalar(vm, Scalar::new(code), value).map(|ready| Some(Converted::Ready(ready)));
    let (given, character) = (value.downcast::<Data>().map(Data::ctype), if code == b'z' { b'c' } else { b'u' });
    let is_suitable = match (code, given) {
        _ if value.is_none() => true,
        (b'P', _) if value.is_a::<Int>() => {
            return Ok(Some(Converted::Ready(Argument::of_address(
                Place(low_bits(vm, value)? as usize),
                Value::none(),
            ))));
        }
        (b'P' | b'z', _) if value.is_a::<Bytes>() => return ready(b'z'),
        (b'P' | b'Z', _) if value.is_a::<Str>() => return ready(b'Z'),
        (b'P', Some(given)) => {
            matches!(given.kind, Kind::Array | Kind::Pointer | Kind::Function)
                || matches!(given.code(), Some(b'z' | b'Z' | b'P'))
        }
        (b'P', None) => referent(value).is_some(),
        (_, Some(given)) => given.item_code() == Some(character),
        (_, None) => {
            referent(value).and_then(Value::downcast::<Data>).is_some_and(|data| data.ctype().code() == Some(character))
        }
    };
    Ok(is_suitable.then(|| Converted::Suitable(value.clone())))
}

/// For typed pointers, which also take the object pointed to, and arrays of such.
fn convert_typed(vm: &Vm, target: &CType, value: &Value) -> PyResult<Option<Converted>> {
    let class = target.class.value();
    if let Some(data) = value.downcast::<Data>() {
        if vm.is_instance(value, class)? {
            return Ok(Some(Converted::Ready(Argument::of_address(data.place(), value.clone()))));
        }
        let fits = data.ctype().item.get().is_some_and(|item| item.class.is_subtype_of(&target.class));
        return Ok(fits.then(|| Converted::Suitable(value.clone())));
    }
    let fits = value.is_none() || referent(value).map_or(Ok(false), |object| vm.is_instance(object, class))?;
    Ok(fits.then(|| Converted::Suitable(value.clone())))
}

pub fn convert(vm: &Vm, ctype: &CType, value: &Value) -> PyResult<Converted> {
    let is_builtin = value.is_immediate() || !value.class().is_heap_type();
    if !is_builtin && vm.is_instance(value, ctype.class.value())? {
        return Ok(Converted::Suitable(value.clone()));
    }
    let converted = match (ctype.kind, ctype.item.get()) {
        (Kind::Simple(Scalar { code: code @ (b'z' | b'Z' | b'P'), .. }), _) => convert_untyped(vm, code, value)?,
        (Kind::Simple(scalar), _) => {
            return Argument::of_scalar(vm, scalar, value).map(Converted::Ready).or_else(|Raised| {
                let error = vm.take_error();
                convert(vm, ctype, &stand_in(vm, value)?.ok_or_else(|| vm.restore_error(error))?)
            });
        }
        (Kind::Pointer, Some(target)) => convert_typed(vm, &target, value)?,
        _ => None,
    };
    if let Some(converted) = converted {
        return Ok(converted);
    }
    if let Some(other) = stand_in(vm, value)? {
        return convert(vm, ctype, &other);
    }
    let (wanted, found) = (ctype.class.name(), value.type_name());
    match (ctype.code(), referent(value)) {
        (Some(code), _) => {
            let wanted = ["c_char_p", "c_wchar_p", "c_void_p"][usize::from(code != b'z') + usize::from(code == b'P')];
            raise!(vm, TypeError, "'{found}' object cannot be interpreted as ctypes.{wanted}")
        }
        (_, Some(object)) => {
            raise!(vm, TypeError, "expected {wanted} instance instead of pointer to {}", object.type_name())
        }
        _ => raise!(vm, TypeError, "expected {wanted} instance instead of {found}"),
    }
}

//! The six kinds of C data: their base classes, and the metaclasses that describe each subclass.

use scoria_builtins_text::codecs::fs_c_string;
use scoria_object::Buffer;
use scoria_object::builtin::descriptor::{ClassMethodDescriptor, GetSet};
use scoria_object::builtin::mixins;
use scoria_object::native::ClassSpec;
use scoria_object::prelude::*;

use crate::argument::{self, Converted};
use crate::ctype::{CType, Kind};
use crate::data::{Data, constructor, place_in, simple_methods, truth};
use crate::memory::Place;
use crate::scalar::{CODES, Scalar, low_bits};
use crate::{field, function, library, sequence};

macro_rules! classes {
    ($layout:ty, $flags:expr; $($symbol:ident: $name:literal($base:expr) $doc:literal [$($table:path),*];)*) => {$(
        pub static $symbol: Type = {
            static SPEC: ClassSpec =
                ClassSpec { name: $name, doc: $doc, base: Some(|| $base), tables: &[$(&$table),*], members: &[] };
            Type::native::<$layout>(&SPEC, flags::BASETYPE | $flags, 0)
        };
    )*};
}

classes! {
    Type, flags::TYPE_SUBCLASS;
    META: c"_ctypes.CType_Type"(Type::class()) "The base of the classes of C types." [meta::TABLE];
    SIMPLE_META: c"_ctypes.PyCSimpleType"(&META) "The class of C's scalar types." [simple_meta::TABLE];
    ARRAY_META: c"_ctypes.PyCArrayType"(&META) "The class of array types." [array_meta::TABLE];
    POINTER_META: c"_ctypes.PyCPointerType"(&META) "The class of pointer types." [pointer_meta::TABLE];
    STRUCTURE_META: c"_ctypes.PyCStructType"(&META) "The class of structure types." [field::record_meta::TABLE];
    UNION_META: c"_ctypes.UnionType"(&META) "The class of union types." [field::record_meta::TABLE];
    FUNCTION_META: c"_ctypes.PyCFuncPtrType"(&META) "The class of function types." [function::function_meta::TABLE];
}

classes! {
    Data, 0;
    SIMPLE: c"_ctypes._SimpleCData"(Data::class()) "A C number, character or untyped pointer."
        [constructor::TABLE, simple_methods::TABLE, truth::TABLE];
    ARRAY: c"_ctypes.Array"(Data::class()) "A C array. Subclasses set _type_ and _length_."
        [constructor::TABLE, sequence::array_methods::TABLE, mixins::generic::TABLE];
    POINTER: c"_ctypes._Pointer"(Data::class()) "A pointer to C data. Subclasses set _type_."
        [constructor::TABLE, sequence::pointer_methods::TABLE, truth::TABLE, mixins::generic::TABLE];
    STRUCTURE: c"_ctypes.Structure"(Data::class()) "A C structure. Subclasses set _fields_."
        [constructor::TABLE, field::record_methods::TABLE];
    UNION: c"_ctypes.Union"(Data::class()) "A C union. Subclasses set _fields_."
        [constructor::TABLE, field::record_methods::TABLE];
    FUNCTION: c"_ctypes.CFuncPtr"(Data::class()) "A pointer to a C function."
        [function::function_methods::TABLE, truth::TABLE];
}

#[expect(unsafe_code)]
pub fn add_to(module: &Module) {
    let bases = [&SIMPLE, &ARRAY, &POINTER, &STRUCTURE, &UNION, &FUNCTION];
    let metaclasses = [&SIMPLE_META, &ARRAY_META, &POINTER_META, &STRUCTURE_META, &UNION_META, &FUNCTION_META];
    for (base, metaclass) in bases.into_iter().zip(metaclasses) {
        metaclass.data();
        // SAFETY: these metaclasses have the layout of `type`, and add nothing to it.
        unsafe { base.header().set_class(metaclass) };
        module.add_class(base);
    }
}

/// A description for a class that is being initialized, which happens only once.
pub fn describe(vm: &Vm, class: &Type, kind: Kind) -> PyResult<Ref<CType>> {
    if CType::of(class).is_some() || !class.is_heap_type() {
        return raise!(vm, SystemError, "class \"{}\" already initialized", class.name());
    }
    Ok(CType::new(class, kind))
}

fn setting(vm: &Vm, class: &Type, name: &Str) -> PyResult {
    let found = vm.lookup_attr(&class.as_value(), name)?;
    found.map_or_else(|| raise!(vm, AttributeError, "class must define a '{name}' attribute"), Ok)
}

#[methods]
mod meta {
    /// Return an instance over the memory at an address.
    #[method("(value, /)")]
    fn from_address(vm: &Vm, class: &Type, address: &Value) -> PyResult<Ref<Data>> {
        let address = low_bits(vm, address)?;
        vm.audit("ctypes.cdata", || tuple![address])?;
        Data::at(vm, &*CType::concrete(vm, class)?, Place(address as usize), None)
    }

    /// Return an instance over the memory of a writable buffer.
    #[method("(obj, offset=0, /)")]
    fn from_buffer(vm: &Vm, class: &Type, exporter: &Value, offset: isize) -> PyResult<Ref<Data>> {
        Data::over(vm, &*CType::concrete(vm, class)?, exporter, offset)
    }

    /// Return an instance that copies the contents of a buffer.
    #[method("(buffer, offset=0, /)")]
    fn from_buffer_copy(vm: &Vm, class: &Type, buffer: Buffer, offset: isize) -> PyResult<Ref<Data>> {
        let ctype = CType::concrete(vm, class)?;
        let (source, copy) = (place_in(vm, &ctype, &buffer, offset)?, Data::zeroed(vm, &ctype)?);
        copy.place().copy_from(source, copy.size());
        Ok(copy)
    }

    /// Return an instance over a variable of a library.
    #[method("(dll, name, /)")]
    fn in_dll(vm: &Vm, class: &Type, dll: &Value, name: &Str) -> PyResult<Ref<Data>> {
        let place = library::find_in(vm, dll, &fs_c_string(vm, &name.as_value())?, &exc::ValueError)?;
        Data::at(vm, &*CType::concrete(vm, class)?, place, None)
    }

    /// Convert a value to an argument of this type.
    #[method("(value, /)")]
    pub fn from_param(vm: &Vm, class: &Type, value: &Value) -> PyResult {
        argument::convert(vm, &*CType::concrete(vm, class)?, value).map(Converted::into_value)
    }

    #[slot]
    fn repeat(vm: &Vm, class: &Type, length: isize) -> PyResult {
        match (CType::of(class), usize::try_from(length)) {
            (_, Err(_)) => raise!(vm, ValueError, "Array length must be >= 0, not {length}"),
            (None, _) => raise!(vm, TypeError, "_type_ must have storage info"),
            (Some(item), Ok(length)) => item.array_of(vm, length),
        }
    }

    /// The class that `POINTER` returns for this one.
    #[getter]
    fn __pointer_type__(vm: &Vm, class: &Type) -> PyResult {
        let found = storage_of(vm, class)?.pointer_type.get();
        found.map_or_else(
            || raise!(vm, AttributeError, "{} has no attribute '__pointer_type__'", vm.repr(&class.as_value())?),
            Ok,
        )
    }

    #[setter]
    fn set___pointer_type__(vm: &Vm, class: &Type, pointer_type: Option<&Value>) -> PyResult<()> {
        storage_of(vm, class).map(|ctype| ctype.pointer_type.set(pointer_type.cloned()))
    }
}

fn storage_of(vm: &Vm, class: &Type) -> PyResult<Ref<CType>> {
    CType::of(class).map_or_else(|| raise!(vm, TypeError, "{} must have storage info", vm.repr(&class.as_value())?), Ok)
}

/// In the namespace of the untyped pointers, so that a subclass reaches it through `super()`.
#[methods]
mod inheritable {
    /// Convert a value to an argument of this type.
    #[classmethod("(value, /)")]
    fn from_param(vm: &Vm, class: &Type, value: &Value) -> PyResult {
        meta::from_param(vm, class, value)
    }
}

/// The type that `converter` converts to, if it is a `from_param` of this module's.
pub fn native_converter(converter: &Value) -> Option<Ref<CType>> {
    let function = converter.downcast::<scoria_object::BuiltinFunction>()?;
    let mut own = meta::TABLE.functions.iter().chain(inheritable::TABLE.functions);
    let is_own = own.any(|own| own.name == "from_param" && std::ptr::eq(own, function.definition));
    CType::of_value(&function.receiver).filter(|_| is_own)
}

fn attach_scalar(vm: &Vm, class: &Type, scalar: Scalar) -> PyResult<()> {
    let ctype = describe(vm, class, Kind::Simple(scalar))?;
    ctype.is_fundamental.set(class.base().is_some_and(|base| base.is(&SIMPLE)));
    if ctype.is_fundamental.get() && b"zZP".contains(&scalar.code) && class.lookup(intern!("from_param")).is_none() {
        class.dict().define("from_param", ClassMethodDescriptor::new(class, &inheritable::TABLE.functions[0]));
    }
    ctype.attach();
    Ok(())
}

#[methods]
mod simple_meta {
    #[init("(name, bases, namespace, /, **kwargs)")]
    fn init(vm: &Vm, class: &Type, name: &Str, bases: &Tuple, namespace: &Dict, _: Kwargs<'_>) -> PyResult<()> {
        let scalar = match setting(vm, class, intern!("_type_"))?.downcast::<Str>() {
            None => return raise!(vm, TypeError, "class must define a '_type_' string attribute"),
            Some(code) if code.len() != 1 => {
                return raise!(
                    vm,
                    ValueError,
                    "class must define a '_type_' attribute which must be a string of length 1"
                );
            }
            Some(code) => {
                code.as_ascii().filter(|&code| CODES.contains(code)).map(|code| Scalar::new(code.as_bytes()[0]))
            }
        };
        let Some(scalar) = scalar else {
            return raise!(
                vm,
                AttributeError,
                "class must define a '_type_' attribute which must be\na single character string containing one of the\nsupported types: '{CODES}'."
            );
        };
        attach_scalar(vm, class, scalar)?;
        if class.header().class().is(&SIMPLE_META) && scalar.has_byte_order() {
            let (name, namespace) = (Str::new(&format!("{name}_be")), namespace.copy());
            namespace.remove_str(intern!("__classcell__"));
            namespace.remove_str(intern!("__classdictcell__"));
            let twin = scoria_object::types::create_class(vm, &SIMPLE_META, &name, bases, &namespace, Args::NONE)?;
            attach_scalar(vm, &twin, Scalar { is_swapped: true, ..scalar })?;
            for dict in [class.dict(), twin.dict()] {
                dict.define("__ctype_le__", class);
                dict.define("__ctype_be__", &twin);
            }
        }
        Ok(())
    }
}

#[methods]
mod array_meta {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, class: &Type, _: Args<'_>) -> PyResult<()> {
        let (ctype, length) = (describe(vm, class, Kind::Array)?, setting(vm, class, intern!("_length_"))?);
        if !length.is_a::<Int>() {
            return raise!(vm, TypeError, "The '_length_' attribute must be an integer");
        }
        if vm.to_saturated_index(&length)? < 0 {
            return raise!(vm, ValueError, "The '_length_' attribute must not be negative");
        }
        let Some(length) = length.as_i64() else {
            return raise!(vm, OverflowError, "The '_length_' attribute is too large");
        };
        let Some(item) = CType::of_value(&setting(vm, class, intern!("_type_"))?) else {
            return raise!(vm, TypeError, "_type_ must have storage info");
        };
        let Some(size) = length.checked_mul(item.size.get() as i64) else {
            return raise!(vm, OverflowError, "array too large");
        };
        item.is_final.set(true);
        ctype.size.set(size as usize);
        ctype.length.set(length as usize);
        ctype.alignment.set(item.alignment.get());
        ctype.holds_pointers.set(item.holds_pointers.get());
        let text_properties = match item.code() {
            Some(b'c') => sequence::text_properties::TABLE.properties,
            Some(b'u') => &sequence::text_properties::TABLE.properties[..1],
            _ => &[],
        };
        for property in text_properties {
            class.dict().define(property.name, GetSet::new(class, property));
        }
        ctype.item.set(item);
        ctype.attach();
        Ok(())
    }
}

fn point_to(vm: &Vm, pointer: &CType, target: &Value) -> PyResult<()> {
    let Some(target) = target.downcast::<Type>() else { return raise!(vm, TypeError, "_type_ must be a type") };
    let target = storage_of(vm, target)?;
    let (shape, element) = target.shape();
    let shape = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    let format = format!("&{}{}", if shape.is_empty() { shape } else { format!("({shape})") }, element.format.borrow());
    pointer.format.replace(format);
    target.pointer_type.get_or_init(|| pointer.class.to_value());
    pointer.item.set(target);
    Ok(())
}

#[methods]
mod pointer_meta {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, class: &Type, _: Args<'_>) -> PyResult<()> {
        let ctype = describe(vm, class, Kind::Pointer)?;
        class.dict().get_str(intern!("_type_")).map_or(Ok(()), |target| point_to(vm, &ctype, &target))?;
        ctype.attach();
        Ok(())
    }

    /// Say what an incomplete pointer type points to.
    #[method("(type, /)")]
    fn set_type(vm: &Vm, class: &Type, target: &Value) -> PyResult<()> {
        point_to(vm, &*CType::concrete(vm, class)?, target)?;
        class.dict().define("_type_", target);
        Ok(())
    }
}

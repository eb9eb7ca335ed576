//! Structures and unions. `ctypes._layout` decides where their fields go.

use scoria_object::prelude::*;

use crate::classes::{UNION_META, describe};
use crate::ctype::{CType, Kind};
use crate::data::Data;
use crate::memory::Place;
use crate::sequence::{load_text, store_text};

/// A field of a structure or a union.
#[class(name = "ctypes.CField", methods(field_methods))]
pub struct CField {
    head: Object,
    name: Ref<Str>,
    pub ctype: Ref<CType>,
    pub offset: usize,
    /// The width of a bit field, or zero.
    width: usize,
    shift: usize,
    /// Tells the fields of one class apart, for what their pointers keep alive.
    index: Cell<usize>,
    is_anonymous: Cell<bool>,
}

impl CField {
    #[inline]
    fn locate<'a>(&self, vm: &Vm, instance: &'a Value) -> PyResult<(&'a Data, Place)> {
        match instance.downcast::<Data>() {
            Some(data)
                if self.offset + self.ctype.size.get() <= data.size()
                    || self.width > 0 && self.offset < data.size() =>
            {
                Ok((data, data.place().plus(self.offset)))
            }
            Some(_) => {
                raise!(vm, TypeError, "'{}' object has no room for the field '{}'", instance.type_name(), self.name)
            }
            None => raise!(vm, TypeError, "not a ctype instance"),
        }
    }

    /// An array of characters reads and writes as text.
    fn holds_text(&self) -> bool {
        self.ctype.kind == Kind::Array && matches!(self.ctype.item_code(), Some(b'c' | b'u'))
    }

    /// Makes the fields of this one attributes of `class` too.
    fn promote_fields(&self, vm: &Vm, class: &Type, offset: usize, next_index: &mut usize) -> PyResult<()> {
        vm.check_stack(" while promoting anonymous fields")?;
        vm.get_attr(self.ctype.class.value(), intern!("_fields_"))?;
        for inner in self.ctype.fields.borrow().clone() {
            let offset = offset + inner.offset;
            if inner.is_anonymous.get() {
                inner.promote_fields(vm, class, offset, next_index)?;
                continue;
            }
            *next_index += 1;
            let (name, ctype, index) = (inner.name.clone(), inner.ctype.clone(), Cell::new(*next_index));
            let promoted = Self { head: Object::NEW, name, ctype, offset, index, is_anonymous: false.into(), ..*inner };
            vm.set_attr(&class.as_value(), &inner.name, promoted.create().value())?;
        }
        Ok(())
    }
}

#[methods]
mod field_methods {
    #[new("(*, name, type, byte_size, byte_offset, index, _internal_use, bit_size=None, bit_offset=None)")]
    fn new(
        vm: &Vm,
        _: &Type,
        name: &Str,
        class: &Value,
        size: isize,
        offset: isize,
        index: usize,
        is_internal: bool,
        width: Option<u8>,
        shift: Option<u8>,
    ) -> PyResult<Ref<CField>> {
        let shown = vm.repr(&name.as_value())?;
        if !is_internal {
            return raise!(vm, TypeError, "cannot create 'ctypes.CField' instances");
        }
        let Some(ctype) = CType::of_value(class) else {
            return raise!(vm, TypeError, "type of field {shown} must be a C type");
        };
        if size != ctype.size.get() as isize {
            return raise!(
                vm,
                ValueError,
                "byte size of field {shown} ({size}) does not match type size ({})",
                ctype.size.get()
            );
        }
        let Ok(offset) = offset.try_into() else {
            return raise!(vm, ValueError, "offset of field {shown} is negative");
        };
        if width.is_some() && !ctype.scalar().is_some_and(|scalar| scalar.is_integer() || scalar.code == b'?') {
            return raise!(vm, TypeError, "bit fields not allowed for type {}", ctype.class.name());
        }
        let [width, shift] = [width, shift].map(|bits| usize::from(bits.unwrap_or(0)));
        if (width + shift).div_ceil(8) > size as usize {
            return raise!(vm, ValueError, "bit field {shown} overflows its type ({shift} + {width} > {})", 8 * size);
        }
        ctype.is_final.set(true);
        let (name, index, is_anonymous) = (name.to_exact().interned(), index.into(), false.into());
        Ok(CField { head: Object::NEW, name, ctype, offset, width, shift, index, is_anonymous }.create())
    }

    #[slot]
    fn __get__(vm: &Vm, field: &CField, instance: Option<&Value>, _: &Value) -> PyResult {
        let Some(instance) = instance else { return Ok(field.to_value()) };
        let (data, place) = field.locate(vm, instance)?;
        match field.ctype.scalar() {
            Some(scalar) if field.width > 0 => Ok(scalar.integer(scalar.load_bits(place) >> field.shift, field.width)),
            _ if field.holds_text() => load_text(vm, &field.ctype, place, field.ctype.size.get()),
            _ => field.ctype.load(vm, place, data, field.index.get()),
        }
    }

    #[slot]
    fn __set__(vm: &Vm, field: &CField, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        let (data, place) = field.locate(vm, instance)?;
        let Some(value) = value else { return raise!(vm, TypeError, "can't delete attribute") };
        match field.ctype.scalar() {
            Some(scalar) if field.width > 0 => {
                let given = value.downcast::<Data>().filter(|given| given.ctype().scalar() == Some(scalar));
                let bits =
                    given.map_or_else(|| scalar.to_bits(vm, value), |given| Ok(scalar.load_bits(given.place())))?;
                let mask = (u64::MAX >> (64 - field.width)) << field.shift;
                scalar.store_bits(place, scalar.load_bits(place) & !mask | (bits << field.shift) & mask);
                Ok(())
            }
            _ if field.holds_text() => store_text(vm, &field.ctype, place, field.ctype.size.get(), value, true),
            _ => field.ctype.store(vm, place, value).map(|kept| data.keep(field.index.get(), kept)),
        }
    }

    #[slot]
    fn __repr__(vm: &Vm, field: &CField) -> PyResult<String> {
        let extent = match field.width {
            0 => format!("size={}", byte_size(field)),
            width => format!("bit_size={width}, bit_offset={}", field.shift),
        };
        let (name, class) = (vm.repr(field.name.value())?, field.ctype.class.name());
        Ok(format!("<ctypes.CField {name} type={class}, ofs={}, {extent}>", field.offset))
    }

    #[getter]
    fn name(field: &CField) -> Ref<Str> {
        field.name.clone()
    }

    #[getter(name = "type")]
    fn class(field: &CField) -> Ref<Type> {
        field.ctype.class.clone()
    }

    #[getter]
    #[getter(name = "offset")]
    fn byte_offset(field: &CField) -> usize {
        field.offset
    }

    #[getter]
    fn byte_size(field: &CField) -> usize {
        field.ctype.size.get()
    }

    /// The size in bytes, or for a bit field its width and offset packed in one number.
    #[getter]
    fn size(field: &CField) -> usize {
        if field.width > 0 { field.width << 16 | field.shift } else { byte_size(field) }
    }

    #[getter]
    fn bit_size(field: &CField) -> i128 {
        if field.width > 0 { field.width as i128 } else { 8 * byte_size(field) as i128 }
    }

    #[getter]
    fn bit_offset(field: &CField) -> usize {
        field.shift
    }

    #[getter]
    fn is_bitfield(field: &CField) -> bool {
        field.width > 0
    }

    #[getter]
    fn is_anonymous(field: &CField) -> bool {
        field.is_anonymous.get()
    }
}

fn lay_out(vm: &Vm, class: &Type, declared: &Value) -> PyResult<()> {
    let Some(ctype) = CType::of(class) else { return raise!(vm, TypeError, "ctypes state is not initialized") };
    if ctype.is_final.get() {
        return raise!(vm, AttributeError, "_fields_ is final");
    }
    let base = class.base().and_then(CType::of).map(|base| base.class.clone());
    let arguments = tuple![class, declared, ctype.kind == Kind::Structure, base];
    let layout = vm.call(&vm.import_from("ctypes._layout", "get_layout")?, &arguments)?;
    let measure = |name| vm.to_index(&vm.get_attr(&layout, name)?, &exc::OverflowError).map(isize::unsigned_abs);
    let (size, alignment) = (measure(intern!("size"))?, measure(intern!("align"))?);
    let format = vm.str(&vm.get_attr(&layout, intern!("format_spec"))?)?.to_string();
    let fields = vm.collect(&vm.get_attr(&layout, intern!("fields"))?)?;
    if ctype.is_final.replace(true) {
        return raise!(vm, AttributeError, "Structure or union cannot contain itself");
    }
    ctype.size.set(size);
    ctype.alignment.set(alignment);
    ctype.format.replace(format);
    for field in fields.iter().filter_map(Value::downcast::<CField>) {
        field.index.set(ctype.fields.borrow().len());
        ctype.fields.borrow_mut().push(field.to_ref());
        ctype.holds_pointers.update(|holds| holds || field.ctype.holds_pointers.get());
        vm.set_attr(&class.as_value(), &field.name, &field.as_value())?;
    }

    let Some(anonymous) = vm.lookup_attr(&class.as_value(), intern!("_anonymous_"))? else { return Ok(()) };
    if !anonymous.is_iterable() {
        return raise!(vm, TypeError, "_anonymous_ must be a sequence");
    }
    let mut next_index = ctype.fields.borrow().len() << 16;
    for name in vm.collect(&anonymous)? {
        let name = scoria_object::native::receiver::<&Str>(vm, &name)?.interned();
        let Ok(field) = vm.get_attr(&class.as_value(), &name)?.into_ref::<CField>() else {
            return raise!(vm, AttributeError, "'{name}' is specified in _anonymous_ but not in _fields_");
        };
        field.is_anonymous.set(true);
        field.promote_fields(vm, class, field.offset, &mut next_index)?;
    }
    Ok(())
}

#[methods]
pub mod record_meta {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, class: &Type, _: Args<'_>) -> PyResult<()> {
        if class.dict().get_str(intern!("_abstract_")).is_some() {
            return Ok(());
        }
        let is_union = class.header().class().is_subtype_of(&UNION_META);
        let ctype = describe(vm, class, if is_union { Kind::Union } else { Kind::Structure })?;
        if let Some(base) = class.base().and_then(CType::of) {
            base.is_final.set(true);
            ctype.size.set(base.size.get());
            ctype.alignment.set(base.alignment.get());
            ctype.holds_pointers.set(base.holds_pointers.get());
            ctype.format.replace(base.format.borrow().clone());
            ctype.fields.replace(base.fields.borrow().clone());
        }
        ctype.attach();
        // By assignment, which the metaclasses of the other byte order intercept.
        let name = intern!("_fields_");
        class.dict().get_str(name).map_or(Ok(()), |declared| vm.set_attr(&class.as_value(), name, &declared))
    }

    #[slot]
    fn __setattr__(vm: &Vm, class: &Type, name: &Str, value: Option<&Value>) -> PyResult<()> {
        if let Some(declared) = value.filter(|_| name == intern!("_fields_") && class.is_heap_type()) {
            lay_out(vm, class, declared)?;
        }
        Type::class().slot(slots::SETATTR).expect("types have attributes")(vm, &class.as_value(), name, value)
    }
}

#[methods]
pub mod record_methods {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, data: &Data, values: &[Value], named: Kwargs<'_>) -> PyResult<()> {
        let ctype = data.ctype();
        for (index, value) in values.iter().enumerate() {
            let Some(name) = ctype.fields.borrow().get(index).map(|field| field.name.clone()) else {
                return raise!(vm, TypeError, "too many initializers");
            };
            if named.iter().any(|(other, _)| *other == *name) {
                return raise!(vm, TypeError, "duplicate values for field {}", vm.repr(name.value())?);
            }
            vm.set_attr(&data.as_value(), &name, value)?;
        }
        named.iter().try_for_each(|(name, value)| vm.set_attr(&data.as_value(), &name.interned(), value))
    }
}

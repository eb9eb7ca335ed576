//! Arrays and pointers, and their items.

use scoria_object::Buffer;
use scoria_object::builtin::slice::{Selection, wrap_index};
use scoria_object::prelude::*;

use crate::ctype::{CType, Kind};
use crate::data::Data;
use crate::memory::Place;
use crate::scalar::{wide_text, write_wide};

/// The characters of an array, up to the first NUL.
pub fn load_text(vm: &Vm, array: &CType, place: Place, size: usize) -> PyResult {
    match array.item_code() {
        Some(b'u') => wide_text(vm, place.wide_units().take(size / 4).take_while(|&unit| unit != 0)),
        _ => place.bytes(size).split(|&byte| byte == 0).next().try_into_value(vm),
    }
}

/// Fills an array of characters, with a NUL after the text if there is room. A field takes bytes up to their first NUL.
pub fn store_text(vm: &Vm, array: &CType, place: Place, size: usize, value: &Value, is_field: bool) -> PyResult<()> {
    let too_long = |what, length, limit| match is_field {
        true => raise!(vm, ValueError, "{what} too long ({length}, maximum length {limit})"),
        false => raise!(vm, ValueError, "{} too long", if what == "bytes" { "byte string" } else { what }),
    };
    match (array.item_code(), value.downcast::<Str>(), value.downcast::<Bytes>()) {
        (Some(b'u'), Some(text), _) if text.len() > size / 4 => return too_long("string", text.len(), size / 4),
        (Some(b'u'), Some(text), _) => write_wide(place, text, size / 4),
        (Some(b'u'), ..) => {
            return raise!(vm, TypeError, "unicode string expected instead of {} instance", value.type_name());
        }
        (_, _, Some(bytes)) => {
            let length = bytes.iter().position(|&byte| is_field && byte == 0).unwrap_or(bytes.len());
            if length > size {
                return too_long("bytes", length, size);
            }
            // A `bytes` has a NUL after its contents.
            place.copy_from(Place::of(bytes.as_ptr()), size.min(length + 1));
        }
        _ if is_field => return raise!(vm, TypeError, "expected bytes, {} found", value.type_name()),
        _ => return raise!(vm, TypeError, "bytes expected instead of {} instance", value.type_name()),
    }
    Ok(())
}

/// Arrays of `wchar_t` have only the first.
#[methods]
pub mod text_properties {
    /// The text up to the first NUL.
    #[getter]
    fn value(vm: &Vm, data: &Data) -> PyResult {
        load_text(vm, &data.ctype(), data.place(), data.size())
    }

    #[setter]
    fn set_value(vm: &Vm, data: &Data, value: &Value) -> PyResult<()> {
        store_text(vm, &data.ctype(), data.place(), data.size(), value, false)
    }

    /// All the bytes.
    #[getter]
    fn raw(vm: &Vm, data: &Data) -> PyResult<Ref<Bytes>> {
        Bytes::try_new(vm, data.place().bytes(data.size()))
    }

    #[setter]
    fn set_raw(vm: &Vm, data: &Data, value: Option<&Value>) -> PyResult<()> {
        let bytes = Buffer::new(vm, value.ok_or_else(|| vm.error(&exc::AttributeError, "cannot delete attribute"))?)?;
        if bytes.len() > data.size() {
            return raise!(vm, ValueError, "byte string too long");
        }
        data.place().copy_from(Place::of(&*bytes), bytes.len());
        Ok(())
    }
}

/// The items of an array, or those that a pointer reaches. A negative index is its two's complement.
struct Items<'a> {
    owner: &'a Data,
    start: Place,
    item: Ref<CType>,
}

impl<'a> Items<'a> {
    /// Also returns the length.
    #[inline]
    fn of_array(vm: &Vm, owner: &'a Data) -> PyResult<(Self, usize)> {
        let ctype = owner.expect(vm, Kind::Array)?;
        let item = ctype.item.get().ok_or_else(|| owner.wrong_kind(vm))?;
        Ok((Self { owner, start: owner.place(), item }, ctype.length.get()))
    }

    #[inline]
    fn of_pointer(vm: &Vm, owner: &'a Data) -> PyResult<Self> {
        let item = target_type(vm, owner)?;
        let start = owner
            .place()
            .read::<Place>()
            .non_null()
            .ok_or_else(|| vm.error(&exc::ValueError, "NULL pointer access"))?;
        Ok(Self { owner, start, item })
    }

    #[inline]
    fn place(&self, index: usize) -> Place {
        self.start.plus(index.wrapping_mul(self.item.size.get()))
    }

    #[inline]
    fn get(&self, vm: &Vm, index: usize) -> PyResult {
        self.item.load(vm, self.place(index), self.owner, index)
    }

    fn set(&self, vm: &Vm, index: usize, value: &Value) -> PyResult<()> {
        self.item.store(vm, self.place(index), value).map(|kept| self.owner.keep(index, kept))
    }

    fn slice(&self, vm: &Vm, Selection { start, step, length, .. }: Selection) -> PyResult {
        let mut indices = (0..length).map(|count| start.wrapping_add(step.wrapping_mul(count as isize)) as usize);
        match self.item.code() {
            Some(b'c') => Bytes::build(vm, length, |out| match step {
                1 => out.copy_from_slice(self.place(start as usize).bytes(length)),
                _ => out.iter_mut().zip(indices).for_each(|(byte, index)| *byte = self.place(index).read()),
            })
            .map(Value::from),
            Some(b'u') => wide_text(vm, indices.map(|index| self.place(index).read())),
            _ => {
                let list = List::new();
                list.reserve(vm, length)?;
                indices.try_for_each(|index| self.get(vm, index).map(|item| list.push(item)))?;
                Ok(list.into())
            }
        }
    }
}

fn target_type(vm: &Vm, pointer: &Data) -> PyResult<Ref<CType>> {
    let target = pointer.expect(vm, Kind::Pointer)?.item.get();
    target.ok_or_else(|| vm.error(&exc::TypeError, "Cannot create instance: has no _type_"))
}

#[inline]
fn to_index(vm: &Vm, key: &Value, complaint: &str) -> PyResult<isize> {
    match key.as_small_int() {
        Some(index) => Ok(index as isize),
        None if key.class().slot(slots::INDEX).is_some() => vm.to_index(key, &exc::IndexError),
        None => raise!(vm, TypeError, "{complaint}"),
    }
}

#[inline]
fn array_index(vm: &Vm, key: &Value, length: usize) -> PyResult<usize> {
    wrap_index(to_index(vm, key, "indices must be integers")?, length)
        .ok_or_else(|| vm.error(&exc::IndexError, "invalid index"))
}

#[methods]
pub mod array_methods {
    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, array: &Data, values: &[Value], _: Kwargs<'_>) -> PyResult<()> {
        (0..).zip(values).try_for_each(|(index, value)| vm.set_item(&array.as_value(), &Value::int(index), value))
    }

    #[slot]
    fn __len__(array: &Data) -> usize {
        array.ctype().length.get()
    }

    #[slot]
    fn __getitem__(vm: &Vm, array: &Data, key: &Value) -> PyResult {
        let (items, length) = Items::of_array(vm, array)?;
        match key.downcast::<Slice>() {
            Some(slice) => items.slice(vm, slice.bounds(vm)?.clamp(length)),
            None => items.get(vm, array_index(vm, key, length)?),
        }
    }

    #[slot]
    fn __setitem__(vm: &Vm, array: &Data, key: &Value, value: &Value) -> PyResult<()> {
        let (items, length) = Items::of_array(vm, array)?;
        let Some(slice) = key.downcast::<Slice>() else { return items.set(vm, array_index(vm, key, length)?, value) };
        let selection = slice.bounds(vm)?.clamp(length);
        if vm.len(value).catch(vm, &exc::TypeError)? != Some(selection.length) {
            return raise!(vm, ValueError, "Can only assign sequence of same size");
        }
        (0..)
            .zip(selection.positions())
            .try_for_each(|(from, to)| items.set(vm, to, &vm.get_item(value, &Value::int(from))?))
    }

    #[slot]
    fn __delitem__(vm: &Vm, _: &Data, _: &Value) -> PyResult<()> {
        raise!(vm, TypeError, "Array does not support item deletion")
    }
}

/// A pointer has no length, so its slice must say where it ends.
fn unbounded_selection(vm: &Vm, slice: &Slice) -> PyResult<Selection> {
    let bound = |bound: &Value| bound.non_none().map(|bound| vm.to_index(bound, &exc::ValueError)).transpose();
    let (start, stop, step) = match (bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?.unwrap_or(1)) {
        (_, _, 0) => return raise!(vm, ValueError, "slice step cannot be zero"),
        (None, _, ..0) => return raise!(vm, ValueError, "slice start is required for step < 0"),
        (_, None, _) => return raise!(vm, ValueError, "slice stop is required"),
        (start, Some(stop), step) => (start.unwrap_or(0), stop, step),
    };
    let length = if (start < stop) == (step > 0) { start.abs_diff(stop).div_ceil(step.unsigned_abs()) } else { 0 };
    Ok(Selection { start, stop, step, length })
}

#[methods]
pub mod pointer_methods {
    #[init("(target=<unrepresentable>, /, **kwargs)")]
    fn init(vm: &Vm, pointer: &Data, target: Option<&Value>, _: Kwargs<'_>) -> PyResult<()> {
        target.map_or_else(|| target_type(vm, pointer).map(drop), |target| set_contents(vm, pointer, target))
    }

    /// A new object over the memory that is pointed to.
    #[getter]
    fn contents(vm: &Vm, pointer: &Data) -> PyResult<Ref<Data>> {
        let items = Items::of_pointer(vm, pointer)?;
        Data::at(vm, &items.item, items.start, Some((pointer, 0)))
    }

    #[setter]
    fn set_contents(vm: &Vm, pointer: &Data, target: &Value) -> PyResult<()> {
        let wanted = target_type(vm, pointer)?;
        let data = match target.downcast::<Data>() {
            Some(data) if vm.is_instance(target, wanted.class.value())? => data,
            _ => return raise!(vm, TypeError, "expected {} instead of {}", wanted.class.name(), target.type_name()),
        };
        pointer.place().write(data.place());
        // A store to item 1 would take its place in the table.
        pointer.source.set(target.clone());
        pointer.keep(1, target.clone());
        pointer.keep(0, data.kept_objects());
        Ok(())
    }

    #[slot]
    fn __getitem__(vm: &Vm, pointer: &Data, key: &Value) -> PyResult {
        let Some(slice) = key.downcast::<Slice>() else {
            let index = to_index(vm, key, "Pointer indices must be integer")?;
            return Items::of_pointer(vm, pointer)?.get(vm, index as usize);
        };
        let selection = unbounded_selection(vm, slice)?;
        let items = match selection.length {
            0 => Items { owner: pointer, start: Place::NULL, item: target_type(vm, pointer)? },
            _ => Items::of_pointer(vm, pointer)?,
        };
        items.slice(vm, selection)
    }

    #[slot]
    fn __setitem__(vm: &Vm, pointer: &Data, key: &Value, value: &Value) -> PyResult<()> {
        let index = to_index(vm, key, "Pointer indices must be integer")?;
        Items::of_pointer(vm, pointer)?.set(vm, index as usize, value)
    }

    #[slot]
    fn __delitem__(vm: &Vm, _: &Data, _: &Value) -> PyResult<()> {
        raise!(vm, TypeError, "Pointer does not support item deletion")
    }
}

//! The methods of `slice`.

use scoria_object::prelude::*;

use crate::range::{add, is_negative};

fn parts(slice: &Slice) -> Ref<Tuple> {
    tuple![&slice.start, &slice.stop, &slice.step]
}

/// The start, stop and step that a slice has in a sequence, whose length may be an int of any size.
pub fn resolve(vm: &Vm, slice: &Slice, length: &Value) -> PyResult<[Value; 3]> {
    let read = |part: &Value| match part.non_none() {
        Some(part) if part.class().slot(slots::INDEX).is_some() => vm.index(part).map(Some),
        _ => Slice::index(vm, part).map(|_| None),
    };
    let step = read(&slice.step)?.unwrap_or(Value::int(1));
    if step.as_small_int() == Some(0) {
        return raise!(vm, ValueError, "slice step cannot be zero");
    }
    let backwards = is_negative(&step);
    let lowest = Value::int(-i64::from(backwards));
    let highest = add(vm, length, &lowest)?;
    let place = |part: &Value, default: &Value| -> PyResult {
        let Some(index) = read(part)? else { return Ok(default.clone()) };
        let (index, bound, beyond) = match is_negative(&index) {
            true => (add(vm, &index, length)?, &lowest, CompareOp::Lt),
            false => (index, &highest, CompareOp::Gt),
        };
        Ok(if vm.compare_bool(&index, bound, beyond)? { bound.clone() } else { index })
    };
    let (first, last) = if backwards { (&highest, &lowest) } else { (&lowest, &highest) };
    Ok([place(&slice.start, first)?, place(&slice.stop, last)?, step])
}

#[methods]
pub mod slice_methods {
    #[new("(*args)")]
    fn new(vm: &Vm, _: &Type, arguments: &[Value]) -> PyResult<Ref<Slice>> {
        match arguments {
            [] => raise!(vm, TypeError, "slice expected at least 1 argument, got 0"),
            [stop] => Ok(Slice::new(Value::none(), stop.clone(), Value::none())),
            [start, stop] => Ok(Slice::new(start.clone(), stop.clone(), Value::none())),
            [start, stop, step] => Ok(Slice::new(start.clone(), stop.clone(), step.clone())),
            _ => raise!(vm, TypeError, "slice expected at most 3 arguments, got {}", arguments.len()),
        }
    }

    #[slot]
    fn __repr__(vm: &Vm, slice: &Slice) -> PyResult<TextBuf> {
        vm.repr_items("slice(", parts(slice).iter().cloned(), ")")
    }

    #[slot]
    fn compare(vm: &Vm, left: &Slice, right: &Slice, op: CompareOp) -> PyResult {
        vm.compare(parts(left).value(), parts(right).value(), op)
    }

    #[slot]
    fn __hash__(vm: &Vm, slice: &Slice) -> PyResult<i64> {
        vm.hash(parts(slice).value())
    }

    /// Return the start, stop and step that this slice has in a sequence of the given length.
    #[method("(length, /)")]
    fn indices(vm: &Vm, slice: &Slice, length: &Value) -> PyResult<Ref<Tuple>> {
        let length = vm.index(length)?;
        if is_negative(&length) {
            return raise!(vm, ValueError, "length should not be negative");
        }
        resolve(vm, slice, &length).map(Tuple::new)
    }

    #[method]
    fn __reduce__(slice: &Slice) -> Ref<Tuple> {
        tuple![Slice::class(), parts(slice)]
    }
}

//! Functions with `paramflags`: named parameters, defaults and outputs.

use scoria_object::prelude::*;

use crate::ctype::{CType, Kind};
use crate::data::Data;

const INPUT: i64 = 1;
const OUTPUT: i64 = 2;
/// An input that the caller never gives, and whose default is zero.
const ZERO: i64 = INPUT | 4;
const BOTH: i64 = INPUT | OUTPUT;

struct Declaration<'a> {
    direction: i64,
    name: Option<&'a Str>,
    default: Option<&'a Value>,
}

fn parse<'a>(vm: &Vm, entry: &'a Value) -> PyResult<Declaration<'a>> {
    let parts = entry.downcast::<Tuple>().map_or(&[][..], Tuple::as_slice);
    let (flags, name) = (parts.first().and_then(Value::as_i64), parts.get(1).and_then(Value::non_none));
    match flags.filter(|_| parts.len() <= 3 && name.is_none_or(Value::is_a::<Str>)) {
        Some(flags) => {
            Ok(Declaration { direction: flags & 7, name: name.and_then(Value::downcast), default: parts.get(2) })
        }
        None => raise!(vm, TypeError, "paramflags must be a sequence of (int [,string [,value]]) tuples"),
    }
}

pub fn validate(vm: &Vm, function: &Data, flags: &Value) -> PyResult<Ref<Tuple>> {
    let Some(flags) = flags.downcast::<Tuple>() else {
        return raise!(vm, TypeError, "paramflags must be a tuple or None");
    };
    function.argument_types(vm)?.map_or(Ok(()), |types| validate_against(vm, flags, &types)).map(|()| flags.to_ref())
}

pub fn validate_against(vm: &Vm, flags: &[Value], types: &[Value]) -> PyResult<()> {
    if flags.len() != types.len() {
        return raise!(vm, ValueError, "paramflags must have the same length as argtypes");
    }
    for ((entry, class), position) in flags.iter().zip(types).zip(1..) {
        let points = |ctype: Ref<CType>| {
            matches!(ctype.kind, Kind::Pointer | Kind::Array) || matches!(ctype.code(), Some(b'P' | b'z' | b'Z'))
        };
        match parse(vm, entry)?.direction {
            0 | INPUT | ZERO | BOTH => {}
            OUTPUT if CType::of_value(class).is_some_and(points) => {}
            OUTPUT => {
                let name = class.downcast().unwrap_or(class.class()).name();
                return raise!(vm, TypeError, "'out' parameter {position} must be a pointer type, not {name}");
            }
            other => return raise!(vm, TypeError, "paramflag value {other} not supported"),
        }
    }
    Ok(())
}

pub struct Bound {
    pub arguments: Vec<Value>,
    directions: Vec<i64>,
}

/// An object for the function to write to.
fn new_output(vm: &Vm, class: &Value) -> PyResult {
    match CType::of_value(class).map(|ctype| (ctype.kind, ctype.item.get())) {
        Some((Kind::Array, _)) => vm.call(class, &[]),
        Some((_, Some(target))) => vm.call(target.class.value(), &[]),
        _ => {
            let name = class.downcast().unwrap_or(class.class()).name();
            raise!(vm, TypeError, "{name} 'out' parameter must be passed as default value")
        }
    }
}

pub fn bind(vm: &Vm, function: &Data, flags: &[Value], args: Args<'_>) -> PyResult<Bound> {
    let Some(types) = function.argument_types(vm)?.filter(|types| !types.is_empty()) else {
        return Ok(Bound { arguments: args.to_vec(), directions: Vec::new() });
    };
    let (mut bound, mut used) = (Bound { arguments: Vec::new(), directions: Vec::new() }, 0);
    for (entry, class) in flags.iter().zip(&types) {
        let Declaration { direction, name, default } = parse(vm, entry)?;
        let named = || args.keywords().find(|&(keyword, _)| Some(keyword) == name).map(|(_, value)| value);
        let given = if [OUTPUT, ZERO].contains(&direction) { None } else { args.get(used).or_else(named) };
        used += usize::from(given.is_some());
        bound.directions.push(direction);
        bound.arguments.push(match (given.or(default), direction, name) {
            (Some(value), ..) => value.clone(),
            (_, ZERO, _) => Value::int(0),
            (_, OUTPUT, _) => new_output(vm, class)?,
            (.., Some(name)) => return raise!(vm, TypeError, "required argument '{name}' missing"),
            _ => return raise!(vm, TypeError, "not enough arguments"),
        });
    }
    if used != args.all().len() {
        return raise!(vm, TypeError, "call takes exactly {used} arguments ({} given)", args.all().len());
    }
    Ok(bound)
}

impl Bound {
    /// The one output, or a tuple of several.
    pub fn outputs(self, vm: &Vm) -> PyResult<Option<Value>> {
        let output = |(argument, direction): (Value, i64)| match direction {
            BOTH => Some(Ok(argument)),
            OUTPUT => Some(vm.call_method(&argument, intern!("__ctypes_from_outparam__"), &[])),
            _ => None,
        };
        let mut outputs =
            self.arguments.into_iter().zip(self.directions).filter_map(output).collect::<PyResult<Vec<_>>>()?;
        Ok(if outputs.len() > 1 { Some(Tuple::from_vec(outputs).into()) } else { outputs.pop() })
    }
}

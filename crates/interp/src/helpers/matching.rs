//! The `match` statement. A pattern that fails gives `None`, and one that matches gives what it extracted.

use scoria_object::Set;
use scoria_object::prelude::*;

use super::{argument, helpers, operand};

/// The attributes that a class pattern's `count` positional subpatterns stand for. `None` if its only one
/// stands for the subject itself.
fn positional_names(vm: &Vm, class: &Type, count: usize) -> PyResult<Option<Vec<Value>>> {
    let declared = vm.lookup_attr(&class.as_value(), intern!("__match_args__"))?;
    let names = declared.as_ref().map(|names| match names.downcast_exact::<Tuple>() {
        Some(names) => Ok(names.as_slice()),
        None => raise!(vm, TypeError, "{}.__match_args__ must be a tuple (got {})", class.name(), names.type_name()),
    });
    let names = names.transpose()?;
    let allowed = names.map_or(usize::from(class.has_flag(flags::MATCH_SELF)), <[Value]>::len);
    if count > allowed {
        let plural = if allowed == 1 { "" } else { "s" };
        return raise!(
            vm,
            TypeError,
            "{}() accepts {allowed} positional sub-pattern{plural} ({count} given)",
            class.name()
        );
    }
    Ok(names.map(|names| names[..count].to_vec()))
}

helpers! {
    LENGTH(vm, _, [subject]) {
        vm.len(subject)
    }

    IS_MAPPING(vm, _, [subject]) {
        Ok(subject.class().has_flag(flags::MAPPING))
    }

    IS_SEQUENCE(vm, _, [subject]) {
        Ok(subject.class().has_flag(flags::SEQUENCE))
    }

    KEYS(vm, _, [subject, keys]) {
        let (seen, missing, mut values) = (Set::new(), Value::from(List::new()), Vec::new());
        for key in operand::<Tuple>(vm, keys)?.iter() {
            if seen.contains(vm, key)? {
                return raise!(vm, ValueError, "mapping pattern checks duplicate key ({})", vm.repr(key)?);
            }
            seen.add(vm, key)?;
            // `get` and not a subscript, so that a `defaultdict` gains no keys.
            match vm.call_method(subject, intern!("get"), &[key.clone(), missing.clone()])? {
                value if value.is(&missing) => return Ok(None),
                value => values.push(value),
            }
        }
        Ok(Some(Tuple::from_vec(values)))
    }

    CLASS(vm, _, [subject, class, keywords, count]) {
        let Some(class) = class.downcast::<Type>() else { return raise!(vm, TypeError, "called match pattern must be a class") };
        if !vm.is_instance(subject, &class.as_value())? {
            return Ok(None);
        }
        let positional = if argument(count) == 0 { Some(Vec::new()) } else { positional_names(vm, class, argument(count) as usize)? };
        let mut values = if positional.is_none() { vec![subject.clone()] } else { Vec::new() };
        let names = [positional.as_deref().unwrap_or_default(), operand::<Tuple>(vm, keywords)?].concat();
        for (position, name) in names.iter().enumerate() {
            let Some(text) = name.downcast_exact::<Str>() else {
                return raise!(vm, TypeError, "__match_args__ elements must be strings (got {})", name.type_name());
            };
            if names[..position].iter().any(|earlier| earlier.downcast() == Some(text)) {
                return raise!(vm, TypeError, "{}() got multiple sub-patterns for attribute {}", class.name(), vm.repr(name)?);
            }
            let Some(value) = vm.lookup_attr(subject, text)? else { return Ok(None) };
            values.push(value);
        }
        Ok(Some(Tuple::from_vec(values)))
    }
}

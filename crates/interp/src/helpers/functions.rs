//! Making functions, and calls with `*` and `**`.

use scoria_compiler::opcode::function_attribute;
use scoria_object::prelude::*;
use scoria_object::{CellObject, Code, HOOKS};

use super::building::for_each_item;
use super::{argument, helpers, malformed, operand};
use crate::activation::EMPTY;

/// A callee as error messages name it: `module.name()`.
fn describe(vm: &Vm, callee: &Value) -> PyResult<String> {
    let Some(qualname) = vm.lookup_attr(callee, intern!("__qualname__"))? else {
        return Ok(vm.str(callee)?.to_string());
    };
    let module = vm.lookup_attr(callee, intern!("__module__"))?.filter(|module| !module.is_none());
    let module = module.map(|module| vm.str(&module)).transpose()?.filter(|module| &**module != "builtins");
    Ok(format!("{}{}()", module.map(|module| format!("{module}.")).unwrap_or_default(), vm.str(&qualname)?))
}

fn merge_keywords(vm: &Vm, mapping: &Value, keywords: &Dict, callee: &Value) -> PyResult<()> {
    if let Some(other) = mapping.downcast_exact::<Dict>().filter(|_| keywords.is_empty()) {
        return keywords.update_from_dict(vm, other);
    }
    let merged = for_each_item(vm, mapping, |key, value| {
        if keywords.contains(vm, key)? {
            return raise!(
                vm,
                TypeError,
                "{} got multiple values for keyword argument '{}'",
                describe(vm, callee)?,
                vm.str(key)?
            );
        }
        keywords.set(vm, key, value)
    })?;
    merged.map_or_else(
        || {
            raise!(
                vm,
                TypeError,
                "{} argument after ** must be a mapping, not {}",
                describe(vm, callee)?,
                mapping.type_name()
            )
        },
        Ok,
    )
}

helpers! {
    CELL(vm, _, [contents]) {
        Ok(CellObject::new((contents.word() != EMPTY).then(|| contents.clone())))
    }

    FUNCTION(vm, parent, [code]) {
        Ok(Function::new(operand::<Code>(vm, code)?.to_ref(), parent.globals.clone()))
    }

    SET_ATTRIBUTE(vm, _, [value, function, which]) {
        let function = operand::<Function>(vm, function)?;
        match argument(which) {
            function_attribute::DEFAULTS => function.set_defaults(Some(operand::<Tuple>(vm, value)?.to_ref())),
            function_attribute::KWDEFAULTS => function.set_keyword_defaults(Some(operand::<Dict>(vm, value)?.to_ref())),
            function_attribute::CLOSURE => function.closure.set(operand::<Tuple>(vm, value)?.to_ref()),
            function_attribute::ANNOTATE => {
                let qualname = Str::concat(vm, [&*function.qualname(), intern!(".__annotate__")].into_iter())?;
                operand::<Function>(vm, value)?.set_qualname(qualname);
                function.annotate.set(value.clone());
            }
            function_attribute::ANNOTATIONS => function.annotations.set(operand::<Dict>(vm, value)?.to_ref()),
            _ => return Err(malformed(vm)),
        }
        Ok(function.to_value())
    }

    SET_TYPE_PARAMETERS(vm, _, [function, parameters]) {
        operand::<Function>(vm, function)?.type_params.set(operand::<Tuple>(vm, parameters)?.to_ref());
        Ok(function.clone())
    }

    TYPING(vm, _, [operands @ .., number]) {
        HOOKS.typing_intrinsic.get()(vm, argument(number), operands)
    }

    /// `keywords` is any mapping, or `EMPTY`.
    CALL_UNPACKED(vm, _, [callee, _, positional, keywords]) {
        // Unpacking an iterable can change the mapping, which was evaluated before that.
        let is_settled = positional.is_exactly::<Tuple>() || positional.is_exactly::<List>();
        let keywords = match keywords.downcast_exact::<Dict>() {
            Some(dict) if is_settled => Some(dict.to_ref()),
            _ if keywords.word() == EMPTY => None,
            _ => {
                let merged = Dict::new();
                merge_keywords(vm, keywords, &merged, callee)?;
                Some(merged)
            }
        };
        if !is_settled && !positional.is_iterable() {
            return raise!(vm, TypeError, "{} argument after * must be an iterable, not {}", describe(vm, callee)?, positional.type_name());
        }
        let positional = Tuple::from_iterable(vm, positional)?;
        // On the way, arguments are copied next to a receiver or to the keywords, and into the callee's tuple and dict.
        vm.ensure_room(24 * positional.len() + 128 * keywords.as_ref().map_or(0, |keywords| keywords.len()))?;
        vm.call_with_dict(callee, &positional, keywords.as_deref())
    }

    MERGE_KEYWORDS(vm, _, [mapping, keywords, callee]) { merge_keywords(vm, mapping, operand(vm, keywords)?, callee) }
}

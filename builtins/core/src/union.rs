//! Unions of types, such as `int | None`.

use scoria_object::builtin::set::{FrozenSet, SetTable};
use scoria_object::prelude::*;

use crate::alias::{GenericAlias, as_tuple, cached_parameters, push_types, substitute};

/// A type that stands for any one of several.
#[class(name = "typing.Union", weakref, flags = flags::KEYED_ONLY, methods(union_methods, lenient_operand))]
pub struct Union {
    head: Object,
    #[member(readonly, name = "__args__")]
    args: Ref<Tuple>,
    /// The arguments again, divided for comparison.
    hashable: Ref<FrozenSet>,
    unhashable: Vec<Value>,
    parameters: OptField<Ref<Tuple>>,
}

fn is_unionable(value: &Value) -> bool {
    let is_type_alias = || value.class().spec().is_some_and(|spec| spec.name == c"typing.TypeAliasType");
    value.is_none() || value.is_a::<Type>() || value.is_a::<GenericAlias>() || value.is_a::<Union>() || is_type_alias()
}

fn includes(vm: &Vm, members: &[Value], wanted: &Value) -> PyResult<bool> {
    members.iter().try_fold(false, |found, member| Ok(found || vm.is_or_equals(member, wanted)?))
}

impl Union {
    /// `Union[*members]`: flattened, without repeats, and just the member if there is one.
    pub fn of(vm: &Vm, members: &[Value]) -> PyResult {
        let (mut args, mut unhashable, seen) = (Vec::new(), Vec::new(), SetTable::default());
        for member in members
            .iter()
            .flat_map(|member| member.downcast::<Self>().map_or(std::slice::from_ref(member), |inner| &inner.args))
        {
            let member = match member {
                _ if member.is_none() => member.class().to_value(),
                _ if is_unionable(member) => member.clone(),
                _ => vm.call(
                    &vm.import_from("typing", "_type_check")?,
                    &tuple![member, "Union[arg, ...]: each arg must be a type."],
                )?,
            };
            match vm.hash(&member).catch(vm, &exc::Exception)? {
                Some(hash) if !seen.contains_hashed(vm, &member, hash)? => seen.add_hashed(vm, &member, hash)?,
                None if !includes(vm, &unhashable, &member)? => unhashable.push(member.clone()),
                _ => continue,
            }
            args.push(member);
        }
        match &args[..] {
            [] => raise!(vm, TypeError, "Cannot take a Union of no types."),
            [only] => Ok(only.clone()),
            _ => {
                let (args, hashable) = (Tuple::from_vec(args), FrozenSet::new_as(FrozenSet::class(), seen));
                Ok(Self { head: Object::NEW, args, hashable, unhashable, parameters: OptField::empty() }
                    .create()
                    .into())
            }
        }
    }
}

/// The `|` of classes and aliases, which joins only with their own kind.
#[methods]
pub mod operand {
    #[slot]
    fn __or__(vm: &Vm, left: &Value, right: &Value) -> PyResult {
        if is_unionable(left) && is_unionable(right) {
            Union::of(vm, &[left.clone(), right.clone()])
        } else {
            Ok(Value::not_implemented())
        }
    }

    #[slot]
    fn __ror__(vm: &Vm, right: &Value, left: &Value) -> PyResult {
        __or__(vm, left, right)
    }
}

/// The `|` of unions and type variables, which joins with anything that `typing` takes for a type.
#[methods]
pub mod lenient_operand {
    #[slot]
    fn __or__(vm: &Vm, left: Value, right: &Value) -> PyResult {
        Union::of(vm, &[left, right.clone()])
    }

    #[slot]
    fn __ror__(vm: &Vm, right: Value, left: &Value) -> PyResult {
        Union::of(vm, &[left.clone(), right])
    }
}

#[methods]
mod union_methods {
    #[classmethod("(object, /)")]
    fn __class_getitem__(vm: &Vm, _: &Value, item: &Value) -> PyResult {
        Union::of(vm, &as_tuple(item))
    }

    #[slot]
    fn __getitem__(vm: &Vm, this: &Union, item: &Value) -> PyResult {
        Union::of(vm, &substitute(vm, &this.as_value(), &this.args, &__parameters__(vm, this)?, item)?)
    }

    #[slot]
    fn __repr__(vm: &Vm, this: &Union) -> PyResult<TextBuf> {
        let mut text = TextBuf::new();
        push_types(vm, &mut text, &this.args, " | ").map(|()| text)
    }

    #[slot]
    fn __hash__(vm: &Vm, this: &Union) -> PyResult<i64> {
        this.unhashable.iter().try_for_each(|member| vm.hash(member).map(drop))?;
        match this.unhashable.len() {
            0 => vm.hash(this.hashable.value()),
            count => {
                raise!(vm, TypeError, "union contains {count} unhashable element{}", if count > 1 { "s" } else { "" })
            }
        }
    }

    #[slot]
    fn compare(vm: &Vm, left: &Union, right: &Union, op: CompareOp) -> PyResult {
        crate::equality(op, || {
            let alike = left.unhashable.len() == right.unhashable.len()
                && vm.is_or_equals(left.hashable.value(), right.hashable.value())?;
            left.unhashable
                .iter()
                .try_fold(alike, |alike, member| Ok(alike && includes(vm, &right.unhashable, member)?))
        })
    }

    #[slot]
    fn __getattribute__(vm: &Vm, this: &Value, name: &Str) -> PyResult {
        if name == "__module__" { Ok("typing".into_value()) } else { crate::plain_attribute(vm, this, name) }
    }

    /// The type variables among the members.
    #[getter]
    fn __parameters__(vm: &Vm, this: &Union) -> PyResult<Ref<Tuple>> {
        cached_parameters(vm, &this.parameters, &this.args)
    }

    #[getter]
    #[getter(name = "__qualname__")]
    fn __name__(_: &Value) -> &'static str {
        "Union"
    }

    #[getter]
    fn __origin__(_: &Value) -> &'static Type {
        Union::class()
    }

    #[method("(object, /)")]
    fn __mro_entries__(vm: &Vm, this: &Value, _: &Value) -> PyResult {
        raise!(vm, TypeError, "Cannot subclass {}", vm.repr(this)?)
    }

    #[method("(object, /)")]
    fn __instancecheck__(vm: &Vm, this: &Union, instance: &Value) -> PyResult<bool> {
        vm.is_instance(instance, this.args.value())
    }

    #[method("(object, /)")]
    fn __subclasscheck__(vm: &Vm, this: &Union, class: &Value) -> PyResult<bool> {
        vm.is_subclass(class, this.args.value())
    }
}

//! `types.GenericAlias`, and the substitution of type variables that it shares with unions.

use scoria_object::builtin::mixins::self_iterator;
use scoria_object::prelude::*;

/// A class with type arguments, such as `list[int]`.
#[class(name = "types.GenericAlias", subclassable, weakref, methods(alias_methods, crate::union::operand))]
pub struct GenericAlias {
    head: Object,
    #[member(readonly, name = "__origin__")]
    origin: Value,
    #[member(readonly, name = "__args__")]
    args: Ref<Tuple>,
    parameters: OptField<Ref<Tuple>>,
    #[member(readonly, name = "__unpacked__")]
    starred: bool,
}

pub fn as_tuple(item: &Value) -> Ref<Tuple> {
    item.clone().into_ref().unwrap_or_else(|single| tuple![single])
}

impl GenericAlias {
    pub fn new(origin: &Value, item: &Value) -> Ref<Self> {
        Self::assemble(origin, as_tuple(item), false).create()
    }

    fn assemble(origin: &Value, args: Ref<Tuple>, starred: bool) -> Self {
        Self { head: Object::NEW, origin: origin.clone(), args, parameters: OptField::empty(), starred }
    }
}

/// Appends a type as it is written inside an annotation.
pub fn push_type(vm: &Vm, out: &mut TextBuf, value: &Value) -> PyResult<()> {
    let is_ellipsis = value.is(&Value::ellipsis());
    if is_ellipsis || value.is(&Value::none().class().as_value()) {
        out.push_str(if is_ellipsis { "..." } else { "None" });
        return Ok(());
    }
    let is_alias = vm.lookup_attr(value, intern!("__origin__"))?.is_some()
        && vm.lookup_attr(value, intern!("__args__"))?.is_some();
    if !is_alias
        && let Some(name) = vm.lookup_attr(value, intern!("__qualname__"))?
        && let Some(module) = vm.lookup_attr(value, intern!("__module__"))?.filter(|module| !module.is_none())
    {
        let (module, name) = (vm.str(&module)?, vm.str(&name)?);
        if *module != *"builtins" {
            out.push_text(module.text());
            out.push_str(".");
        }
        out.push_text(name.text());
        return Ok(());
    }
    vm.push_repr(out, value)
}

/// Appends types, or lists of them, with `separator` in between.
pub fn push_types(vm: &Vm, out: &mut TextBuf, values: &[Value], separator: &str) -> PyResult<()> {
    for (index, value) in values.iter().enumerate() {
        out.push_str(if index > 0 { separator } else { "" });
        let Some(list) = value.downcast_exact::<List>() else {
            push_type(vm, out, value)?;
            continue;
        };
        out.push_str("[");
        for (index, item) in list.iter().enumerate() {
            out.push_str(if index > 0 { ", " } else { "" });
            push_type(vm, out, &item)?;
        }
        out.push_str("]");
    }
    Ok(())
}

fn tuple_attribute(vm: &Vm, value: &Value, name: &Str) -> PyResult<Option<Ref<Tuple>>> {
    Ok(vm.lookup_attr(value, name)?.and_then(|found| found.into_ref().ok()))
}

/// The items of a list or a tuple.
fn nested(vm: &Vm, value: &Value) -> PyResult<Option<Ref<Tuple>>> {
    match value.downcast::<List>() {
        Some(list) => Tuple::try_from_exact_iter(vm, list.len(), list.iter()).map(Some),
        None => Ok(value.downcast::<Tuple>().map(Tuple::to_ref)),
    }
}

/// The type variables in `args`, in order and each once.
fn collect_parameters(vm: &Vm, args: &[Value]) -> PyResult<Ref<Tuple>> {
    vm.take_step(" while collecting type parameters")?;
    let mut parameters: Vec<Value> = Vec::new();
    for argument in args.iter().filter(|argument| !argument.is_a::<Type>()) {
        let found = if vm.lookup_attr(argument, intern!("__typing_subst__"))?.is_some() {
            tuple![argument]
        } else if let Some(own) = tuple_attribute(vm, argument, intern!("__parameters__"))? {
            own
        } else {
            collect_parameters(vm, &nested(vm, argument)?.unwrap_or_else(Tuple::empty))?
        };
        for parameter in found.iter() {
            if !parameters.iter().any(|known| known.is(parameter)) {
                parameters.push(parameter.clone());
            }
        }
    }
    Ok(Tuple::from_vec(parameters))
}

pub fn cached_parameters(vm: &Vm, cache: &OptField<Ref<Tuple>>, args: &[Value]) -> PyResult<Ref<Tuple>> {
    cache.get().map_or_else(|| collect_parameters(vm, args).inspect(|found| cache.set(found.clone())), Ok)
}

/// The items of a subscript, with each `*tuple[...]` of fixed length spread out.
fn spread(vm: &Vm, item: &Value) -> PyResult<Ref<Tuple>> {
    let mut items = Vec::new();
    for item in as_tuple(item).iter() {
        let inner = if item.is_a::<Type>() {
            None
        } else {
            tuple_attribute(vm, item, intern!("__typing_unpacked_tuple_args__"))?
        };
        match inner.filter(|inner| !inner.last().is_some_and(|last| last.is(&Value::ellipsis()))) {
            Some(inner) => items.extend_from_slice(&inner),
            None => items.push(item.clone()),
        }
    }
    Ok(Tuple::from_vec(items))
}

/// The arguments of `generic[item]`.
pub fn substitute(
    vm: &Vm,
    generic: &Value,
    args: &[Value],
    parameters: &[Value],
    item: &Value,
) -> PyResult<Ref<Tuple>> {
    if parameters.is_empty() {
        return raise!(vm, TypeError, "{} is not a generic class", vm.repr(generic)?);
    }
    let mut items = spread(vm, item)?;
    for parameter in parameters {
        if let Some(prepare) =
            vm.lookup_attr(parameter, intern!("__typing_prepare_subst__"))?.filter(|hook| !hook.is_none())
        {
            items = as_tuple(&vm.call(&prepare, &[generic.clone(), items.into()])?);
        }
    }
    let (given, wanted) = (items.len(), parameters.len());
    if given != wanted {
        let amount = if given > wanted { "many" } else { "few" };
        return raise!(
            vm,
            TypeError,
            "Too {amount} arguments for {}; actual {given}, expected {wanted}",
            vm.repr(generic)?
        );
    }
    replace_all(vm, args, &|variable| Some(&items[parameters.iter().position(|known| known.is(variable))?]))
        .map(Tuple::from_vec)
}

type Replacements<'a> = dyn Fn(&Value) -> Option<&'a Value> + 'a;

fn replace_all(vm: &Vm, args: &[Value], replacement: &Replacements<'_>) -> PyResult<Vec<Value>> {
    vm.take_step(" while substituting type parameters")?;
    let mut result = Vec::new();
    for argument in args {
        if argument.is_a::<Type>() {
            result.push(argument.clone());
        } else if let Some(inner) = nested(vm, argument)? {
            let inner = replace_all(vm, &inner, replacement)?;
            result.push(if argument.is_a::<List>() { inner.into_value() } else { Tuple::from_vec(inner).into() });
        } else {
            let is_spread = crate::has_true_attribute(vm, argument, intern!("__typing_is_unpacked_typevartuple__"))?;
            let replaced = replace_one(vm, argument, replacement)?;
            match replaced.downcast::<Tuple>() {
                _ if !is_spread => result.push(replaced),
                Some(several) => result.extend_from_slice(several),
                None => {
                    let (class, found) = (argument.class().full_name(), replaced.class().full_name());
                    return raise!(
                        vm,
                        TypeError,
                        "expected __typing_subst__ of {class} objects to return a tuple, not {found}"
                    );
                }
            }
        }
    }
    Ok(result)
}

fn replace_one(vm: &Vm, argument: &Value, replacement: &Replacements<'_>) -> PyResult {
    if let Some((substitute, item)) = vm.lookup_attr(argument, intern!("__typing_subst__"))?.zip(replacement(argument))
    {
        return vm.call_one(&substitute, item);
    }
    let Some(own) = tuple_attribute(vm, argument, intern!("__parameters__"))?.filter(|own| !own.is_empty()) else {
        return Ok(argument.clone());
    };
    let mut items = Vec::new();
    for parameter in own.iter() {
        let item = replacement(parameter).unwrap_or(parameter);
        match item.downcast::<Tuple>().filter(|_| parameter.class().slot(slots::ITER).is_some()) {
            Some(several) => items.extend_from_slice(several),
            None => items.push(item.clone()),
        }
    }
    vm.get_item(argument, Tuple::from_vec(items).value())
}

/// The attributes that are the alias's own. The others are its origin's.
const OWN_ATTRIBUTES: [&str; 12] = [
    "__class__",
    "__origin__",
    "__args__",
    "__unpacked__",
    "__parameters__",
    "__typing_unpacked_tuple_args__",
    "__mro_entries__",
    "__reduce_ex__",
    "__reduce__",
    "__bases__",
    "__copy__",
    "__deepcopy__",
];
/// Those before this position exist, and the rest are only kept from reaching the origin.
const LISTED_ATTRIBUTES: usize = 9;

#[methods]
mod alias_methods {
    #[new("(origin, args, /)")]
    fn new(class: &Type, origin: &Value, item: &Value) -> Ref<GenericAlias> {
        GenericAlias::assemble(origin, as_tuple(item), false).create_as(class)
    }

    #[slot]
    fn __repr__(vm: &Vm, alias: &GenericAlias) -> PyResult<TextBuf> {
        let mut text = TextBuf::from(if alias.starred { "*" } else { "" });
        push_type(vm, &mut text, &alias.origin)?;
        text.push_str(if alias.args.is_empty() { "[()" } else { "[" });
        push_types(vm, &mut text, &alias.args, ", ")?;
        text.push_str("]");
        Ok(text)
    }

    #[slot]
    fn __getitem__(vm: &Vm, alias: &GenericAlias, item: &Value) -> PyResult<Ref<GenericAlias>> {
        let args = substitute(vm, &alias.as_value(), &alias.args, &__parameters__(vm, alias)?, item)?;
        Ok(GenericAlias::assemble(&alias.origin, args, alias.starred).create())
    }

    #[slot]
    fn __hash__(vm: &Vm, alias: &GenericAlias) -> PyResult<i64> {
        Ok(vm.hash(&alias.origin)? ^ vm.hash(alias.args.value())?)
    }

    #[slot]
    fn compare(vm: &Vm, left: &GenericAlias, right: &GenericAlias, op: CompareOp) -> PyResult {
        crate::equality(op, || {
            let same_origin = left.starred == right.starred && vm.is_or_equals(&left.origin, &right.origin)?;
            Ok(same_origin && vm.is_or_equals(left.args.value(), right.args.value())?)
        })
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, alias: &GenericAlias, args: Args<'_>) -> PyResult {
        let instance = vm.call_with(&alias.origin, args)?;
        vm.set_attr(&instance, intern!("__orig_class__"), &alias.as_value())
            .catch(vm, &exc::AttributeError)
            .catch(vm, &exc::TypeError)?;
        Ok(instance)
    }

    #[slot]
    fn __getattribute__(vm: &Vm, alias: &GenericAlias, name: &Str) -> PyResult {
        if OWN_ATTRIBUTES.iter().any(|own| name == *own) {
            crate::plain_attribute(vm, &alias.as_value(), name)
        } else {
            vm.get_attr(&alias.origin, name)
        }
    }

    #[slot]
    fn __iter__(alias: Ref<GenericAlias>) -> Ref<Unpacker> {
        Unpacker { head: Object::NEW, alias: OptField::new(alias) }.create()
    }

    /// The type variables among the arguments.
    #[getter]
    fn __parameters__(vm: &Vm, alias: &GenericAlias) -> PyResult<Ref<Tuple>> {
        cached_parameters(vm, &alias.parameters, &alias.args)
    }

    #[getter]
    fn __typing_unpacked_tuple_args__(alias: &GenericAlias) -> Option<&Ref<Tuple>> {
        (alias.starred && alias.origin.is(&Tuple::class().as_value())).then_some(&alias.args)
    }

    #[method("(object, /)")]
    fn __mro_entries__(alias: &GenericAlias, _: &Value) -> Ref<Tuple> {
        tuple![&alias.origin]
    }

    #[method("(object, /)")]
    fn __instancecheck__(vm: &Vm, _: &Value, _: &Value) -> PyResult {
        raise!(vm, TypeError, "isinstance() argument 2 cannot be a parameterized generic")
    }

    #[method("(object, /)")]
    fn __subclasscheck__(vm: &Vm, _: &Value, _: &Value) -> PyResult {
        raise!(vm, TypeError, "issubclass() argument 2 cannot be a parameterized generic")
    }

    #[method]
    fn __reduce__(vm: &Vm, alias: &GenericAlias) -> PyResult<Ref<Tuple>> {
        if alias.starred {
            return Ok(tuple![
                vm.builtin(intern!("next"))?,
                tuple![__iter__(GenericAlias::new(&alias.origin, alias.args.value()))]
            ]);
        }
        Ok(tuple![alias.head.class(), (&alias.origin, &alias.args)])
    }

    #[method]
    fn __dir__(vm: &Vm, alias: &GenericAlias) -> PyResult<Vec<Value>> {
        let mut names = vm.collect(&vm.call_one(&vm.builtin(intern!("dir"))?, &alias.origin)?)?;
        names.retain(|name| !name.downcast::<Str>().is_some_and(|name| OWN_ATTRIBUTES.iter().any(|own| name == *own)));
        names.extend(OWN_ATTRIBUTES[..LISTED_ATTRIBUTES].iter().map(|name| name.into_value()));
        Ok(names)
    }
}

/// Yields the starred form of an alias, once.
#[class(name = "generic_alias_iterator", methods(unpacker, self_iterator))]
struct Unpacker {
    head: Object,
    alias: OptField<Ref<GenericAlias>>,
}

#[methods]
mod unpacker {
    #[slot]
    fn __next__(this: &Unpacker) -> Option<Value> {
        this.alias.take().map(|alias| GenericAlias::assemble(&alias.origin, alias.args.clone(), true).create().into())
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Unpacker) -> PyResult<Ref<Tuple>> {
        Ok(tuple![
            vm.builtin(intern!("iter"))?,
            tuple![this.alias.get().map_or_else(|| Tuple::empty().into(), Value::from)]
        ])
    }
}

//! `ast.AST`, whose methods work from each subclass's `_fields`.

use scoria_object::prelude::*;

/// The base of all syntax tree nodes.
#[class(name = "ast.AST", subclassable, dict, methods(interface))]
pub struct Node(Object);

impl Node {
    pub fn blank(class: &Type) -> Ref<Node> {
        Node(Object::NEW).create_as(class)
    }
}

fn names(vm: &Vm, node: &Value, kind: &Str) -> PyResult<Vec<Value>> {
    vm.collect(&vm.get_attr(&node.class().as_value(), kind)?)
}

fn field_type(vm: &Vm, node: &Value, name: &Value) -> PyResult<Option<Option<Value>>> {
    let types = vm.lookup_attr(&node.class().as_value(), intern!("_field_types"))?;
    types.map(|types| vm.lookup_item(&types, name)).transpose()
}

fn is_optional(annotation: &Value) -> bool {
    annotation.class().name() == "typing.Union"
}

fn is_named(candidate: &Value, name: &Str) -> bool {
    candidate.downcast::<Str>().is_some_and(|candidate| candidate == name)
}

/// Gives a field that the constructor was not passed its default.
fn fill(vm: &Vm, node: &Value, name: &Value) -> PyResult<()> {
    let (classes, class) = (&super::Classes::get(vm)?.by_name, node.class().short_name());
    let problem = match field_type(vm, node, name)? {
        None => return Ok(()),
        Some(Some(annotation)) if is_optional(&annotation) => return Ok(()),
        Some(Some(annotation)) if annotation.class().name() == "types.GenericAlias" => {
            return vm.set_attr(node, &*vm.attribute_name(name)?, List::new().value());
        }
        Some(Some(annotation)) if annotation.is(classes["expr_context"].class.value()) => {
            return vm.set_attr(node, &*vm.attribute_name(name)?, &classes["Load"].shared);
        }
        Some(Some(_)) => format!("{class}.__init__ missing 1 required positional argument: {}", vm.repr(name)?),
        Some(None) => format!("Field {} is missing from {class}._field_types", vm.repr(name)?),
    };
    vm.warn(&exc::DeprecationWarning, format!("{problem}. This will become an error in Python 3.15."), 1)
}

/// Shows `depth` levels of a tree, and only the ends of long lists.
fn describe(vm: &Vm, value: &Value, depth: usize) -> PyResult<String> {
    if let Some(node) = value.downcast::<Node>() {
        let fields = || {
            let field = |name: &Value| {
                let name = vm.attribute_name(name)?;
                Ok(format!("{name}={}", describe_field(vm, &vm.get_attr(value, &name)?, depth - 1)?))
            };
            names(vm, value, intern!("_fields"))?.iter().map(field).collect::<PyResult<Vec<_>>>()
        };
        let fields = if depth == 0 { None } else { vm.guard_repr(node, fields)? };
        return Ok(format!(
            "{}({})",
            value.class().name(),
            fields.map_or("...".to_owned(), |fields| fields.join(", "))
        ));
    }
    Ok(vm.repr(value)?.to_string())
}

fn describe_field(vm: &Vm, value: &Value, depth: usize) -> PyResult<String> {
    let (open, close) = match value {
        _ if value.is_a::<List>() => ('[', ']'),
        _ if value.is_a::<Tuple>() => ('(', ')'),
        _ => return describe(vm, value, depth),
    };
    let items = match &vm.collect(value)?[..] {
        [] => String::new(),
        [only] => describe(vm, only, depth)?,
        [first, middle @ .., last] => format!(
            "{}, {}{}",
            describe(vm, first, depth)?,
            if middle.is_empty() { "" } else { "..., " },
            describe(vm, last, depth)?
        ),
    };
    Ok(format!("{open}{items}{close}"))
}

#[methods]
mod interface {
    #[new("(*args, **kwargs)")]
    fn new(class: &Type, _args: Args<'_>) -> Ref<Node> {
        Node::blank(class)
    }

    #[init("(*args, **kwargs)")]
    fn init(vm: &Vm, node: &Value, args: Args<'_>) -> PyResult<()> {
        let (fields, class) = (names(vm, node, intern!("_fields"))?, node.class().short_name());
        if args.len() > fields.len() {
            let (count, at_most) = (fields.len(), if fields.is_empty() { "" } else { "at most " });
            return raise!(
                vm,
                TypeError,
                "{class} constructor takes {at_most}{count} positional argument{}",
                if count == 1 { "" } else { "s" }
            );
        }
        fields
            .iter()
            .zip(args.iter())
            .try_for_each(|(name, value)| vm.set_attr(node, &*vm.attribute_name(name)?, value))?;
        for (name, value) in args.keywords() {
            match fields.iter().position(|field| is_named(field, name)) {
                Some(index) if index < args.len() => {
                    return raise!(vm, TypeError, "{class} got multiple values for argument '{name}'");
                }
                None if !names(vm, node, intern!("_attributes"))?.iter().any(|attribute| is_named(attribute, name)) => {
                    let outlook =
                        "Support for arbitrary keyword arguments is deprecated and will be removed in Python 3.15.";
                    vm.warn(
                        &exc::DeprecationWarning,
                        format!("{class}.__init__ got an unexpected keyword argument '{name}'. {outlook}"),
                        1,
                    )?;
                }
                _ => {}
            }
            vm.set_attr(node, name, value)?;
        }
        let mut omitted =
            fields[args.len()..].iter().filter(|field| !args.keywords().any(|(name, _)| is_named(field, name)));
        omitted.try_for_each(|field| fill(vm, node, field))
    }

    #[method("()")]
    fn __reduce__(vm: &Vm, node: &Value) -> PyResult {
        // Placeholders keep the constructor from warning; the state then overwrites them.
        let state = vm.get_attr(node, intern!("__dict__"))?;
        let mut placeholders = Vec::new();
        for name in names(vm, node, intern!("_fields"))? {
            if !vm.contains(&state, &name)? {
                break;
            }
            placeholders.push(Value::none());
        }
        Ok((node.class(), Tuple::from_vec(placeholders), state).into_value())
    }

    /// Return a copy of the node with the given fields and attributes changed.
    #[method("(**fields)")]
    fn __replace__(vm: &Vm, node: &Node, changes: Kwargs<'_>) -> PyResult {
        let (own, node) = (node.0.copy_of_attributes().unwrap_or_else(Dict::new), node.to_value());
        let (fields, class) = (names(vm, &node, intern!("_fields"))?, node.class().short_name());
        let known = [fields.clone(), names(vm, &node, intern!("_attributes"))?].concat();
        if let Some((name, _)) = changes.iter().find(|(name, _)| !known.iter().any(|known| is_named(known, name))) {
            return raise!(vm, TypeError, "{class}.__replace__ got an unexpected keyword argument '{name}'.");
        }
        let (keywords, mut missing) = (changes.to_dict(), Vec::new());
        for (index, name) in known.iter().enumerate() {
            if let Some(value) = own.get(vm, name)? {
                keywords.set_default(vm, name, &value)?;
            } else if index < fields.len()
                && !keywords.contains(vm, name)?
                && !field_type(vm, &node, name)?.flatten().is_some_and(|annotation| is_optional(&annotation))
            {
                missing.push(vm.repr(name)?.to_string());
            }
        }
        missing.sort();
        match missing.len() {
            0 => vm.call_with_dict(&node.class().as_value(), &[], Some(&keywords)),
            count => raise!(
                vm,
                TypeError,
                "{class}.__replace__ missing {count} keyword argument{}: {}.",
                if count == 1 { "" } else { "s" },
                missing.join(", ")
            ),
        }
    }

    #[slot]
    fn __repr__(vm: &Vm, node: &Value) -> PyResult<String> {
        describe(vm, node, 3)
    }
}

//! The callables that fetch something from their argument.

use scoria_object::native::OwnedArgs;
use scoria_object::prelude::*;

/// The one result, or a tuple of several.
#[inline]
fn gather(vm: &Vm, parts: &[Value], fetch: impl Fn(&Value) -> PyResult) -> PyResult {
    match parts {
        [only] => fetch(only),
        [first, second] => Ok(Tuple::new([fetch(first)?, fetch(second)?]).into()),
        _ => {
            crate::ensure_copies(vm, parts.len())?;
            let results = parts.iter().map(fetch).collect::<PyResult<smallvec::SmallVec<[Value; 8]>>>()?;
            Ok(Tuple::from_exact_iter(results.len(), results.into_iter()).into())
        }
    }
}

fn at_least_one(vm: &Vm, class: &Type, arguments: &[Value]) -> PyResult<Ref<Tuple>> {
    if arguments.is_empty() {
        raise!(vm, TypeError, "{} expected 1 argument, got 0", class.short_name())
    } else {
        crate::tuple_of(vm, arguments)
    }
}

fn describe(vm: &Vm, object: &Object, arguments: &[Value], keywords: &Dict) -> PyResult<TextBuf> {
    let name = object.class().name();
    Ok(vm
        .guard_repr(object, || crate::repr_call(vm, &name, arguments, keywords))?
        .unwrap_or_else(|| format!("{name}(...)").as_str().into()))
}

#[methods]
mod takes_one_object {
    #[getter]
    fn __text_signature__(_: &Value) -> &'static str {
        "(obj, /)"
    }
}

/// A function that subscripts its argument with each of the given items.
#[class(name = "operator.itemgetter", methods(item_getter, takes_one_object))]
pub struct ItemGetter {
    head: Object,
    keys: Ref<Tuple>,
}

#[methods]
mod item_getter {
    #[new("(item, /, *items)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult<Ref<ItemGetter>> {
        args.reject_keywords(vm, "itemgetter")?;
        Ok(ItemGetter { head: Object::NEW, keys: at_least_one(vm, class, &args)? }.create())
    }

    #[call("(obj, /)")]
    fn call(vm: &Vm, getter: &ItemGetter, object: &Value) -> PyResult {
        gather(vm, &getter.keys, |key| vm.get_item(object, key))
    }

    #[slot]
    fn __repr__(vm: &Vm, getter: &ItemGetter) -> PyResult<TextBuf> {
        describe(vm, &getter.head, &getter.keys, &Dict::new())
    }

    #[method]
    fn __reduce__(getter: &ItemGetter) -> Ref<Tuple> {
        tuple![ItemGetter::class(), &getter.keys]
    }
}

/// A function that reads each of the given attributes, which may be dotted, from its argument.
#[class(name = "operator.attrgetter", methods(attr_getter, takes_one_object))]
pub struct AttrGetter {
    head: Object,
    names: Ref<Tuple>,
    /// Each is an interned name, or a tuple of them.
    paths: Ref<Tuple>,
}

#[methods]
mod attr_getter {
    #[new("(attr, /, *attrs)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult<Ref<AttrGetter>> {
        args.reject_keywords(vm, "attrgetter")?;
        crate::ensure_copies(vm, args.len())?;
        let path = |name: &Value| {
            let Some(name) = name.downcast::<Str>() else {
                return raise!(vm, TypeError, "attribute name must be a string");
            };
            if name.text().chars().all(|code| code != u32::from(b'.')) {
                return Ok(name.interned().into());
            }
            let (mut steps, mut start) = (Vec::new(), 0);
            for end in (0..name.len()).filter(|&index| name.text().get(index) == u32::from(b'.')).chain([name.len()]) {
                steps.push(name.substring(start..end).interned().into());
                start = end + 1;
            }
            Ok(Tuple::from_vec(steps).into())
        };
        Ok(AttrGetter {
            head: Object::NEW,
            names: at_least_one(vm, class, &args)?,
            paths: Tuple::from_vec(args.iter().map(path).collect::<PyResult<_>>()?),
        }
        .create())
    }

    #[call("(obj, /)")]
    fn call(vm: &Vm, getter: &AttrGetter, object: &Value) -> PyResult {
        gather(vm, &getter.paths, |path| match path.downcast_exact::<Str>() {
            Some(name) => vm.get_attr(object, name),
            None => {
                let steps = path.downcast::<Tuple>().into_iter().flat_map(|steps| steps.iter());
                steps.filter_map(Value::downcast).try_fold(object.clone(), |owner, name| vm.get_attr(&owner, name))
            }
        })
    }

    #[slot]
    fn __repr__(vm: &Vm, getter: &AttrGetter) -> PyResult<TextBuf> {
        describe(vm, &getter.head, &getter.names, &Dict::new())
    }

    #[method]
    fn __reduce__(getter: &AttrGetter) -> Ref<Tuple> {
        tuple![AttrGetter::class(), &getter.names]
    }
}

/// A function that calls the named method of its argument, with the other arguments given here.
#[class(name = "operator.methodcaller", methods(method_caller, takes_one_object))]
pub struct MethodCaller {
    head: Object,
    name: Ref<Str>,
    arguments: Ref<Tuple>,
    keywords: Ref<Dict>,
}

#[methods]
mod method_caller {
    #[new("(name, /, *args, **kwargs)")]
    fn new(vm: &Vm, _: &Type, args: Args) -> PyResult<Ref<MethodCaller>> {
        let Some((name, args)) = args.split_first() else {
            return raise!(vm, TypeError, "methodcaller needs at least one argument, the method name");
        };
        let Some(name) = name.downcast::<Str>() else { return raise!(vm, TypeError, "method name must be a string") };
        Ok(MethodCaller {
            head: Object::NEW,
            name: name.interned(),
            arguments: crate::tuple_of(vm, &args)?,
            keywords: args.kwargs().to_dict(),
        }
        .create())
    }

    #[call("(obj, /)")]
    fn call(vm: &Vm, caller: &MethodCaller, object: &Value) -> PyResult {
        if caller.keywords.is_empty() {
            return vm.call_method(object, &caller.name, &caller.arguments);
        }
        vm.get_method(object, &caller.name)?.call(
            vm,
            object,
            OwnedArgs::from_dict(vm, &caller.arguments, &caller.keywords)?.as_args(),
        )
    }

    #[slot]
    fn __repr__(vm: &Vm, caller: &MethodCaller) -> PyResult<TextBuf> {
        describe(vm, &caller.head, &[&[caller.name.to_value()], &caller.arguments[..]].concat(), &caller.keywords)
    }

    #[method]
    fn __reduce__(vm: &Vm, caller: &MethodCaller) -> PyResult<Ref<Tuple>> {
        let (class, name) = (MethodCaller::class().to_value(), caller.name.to_value());
        if caller.keywords.is_empty() {
            return Ok(tuple![class, Tuple::from_vec([&[name], &caller.arguments[..]].concat())]);
        }
        Ok(tuple![
            vm.call_with_dict(&vm.import_from("functools", "partial")?, &[class, name], Some(&caller.keywords))?,
            &caller.arguments
        ])
    }
}

//! `partial` and its `Placeholder`.

use std::cell::OnceCell;

use scoria_object::builtin::mixins::generic;
use scoria_object::prelude::*;
use smallvec::SmallVec;

use super::binds;

/// The type of `Placeholder`, which holds a place among a partial's arguments.
#[class(name = "functools._PlaceholderType", methods(placeholder_methods))]
pub struct Placeholder {
    head: Object,
}

pub fn placeholder() -> &'static Placeholder {
    static ONLY: Global<OnceCell<&Placeholder>> = Global::new(OnceCell::new());
    ONLY.get_or_init(|| Placeholder { head: Object::NEW }.create().leak())
}

#[methods]
mod placeholder_methods {
    #[new]
    fn new(_: &Type) -> &'static Placeholder {
        placeholder()
    }

    #[slot]
    #[method(name = "__reduce__")]
    fn __repr__(_: &Value) -> &'static str {
        "Placeholder"
    }
}

/// A function with some of its arguments already given.
#[class(name = "functools.partial", subclassable, dict, weakref, methods(partial_methods, binds, generic))]
pub struct Partial {
    head: Object,
    #[member(readonly)]
    func: Field,
    #[member(readonly)]
    args: OptField<Ref<Tuple>>,
    #[member(readonly)]
    keywords: OptField<Ref<Dict>>,
}

fn is_placeholder(value: &Value) -> bool {
    value.is_exactly::<Placeholder>()
}

fn check_last(vm: &Vm, arguments: &[Value]) -> PyResult<()> {
    if arguments.last().is_some_and(is_placeholder) {
        raise!(vm, TypeError, "trailing Placeholders are not allowed")
    } else {
        Ok(())
    }
}

/// `stored` with its placeholders filled from `given` as far as that goes, and then the rest of `given`.
#[inline]
fn merge<'a>(stored: &'a [Value], given: &'a [Value]) -> SmallVec<[Borrowed<'a>; 8]> {
    let mut given = given.iter();
    let filled = stored.iter().map(|value| if is_placeholder(value) { given.next().unwrap_or(value) } else { value });
    let mut merged: SmallVec<_> = filled.map(Value::borrow).collect();
    merged.extend(given.map(Value::borrow));
    merged
}

impl Partial {
    fn parts(&self) -> (Value, Ref<Tuple>, Ref<Dict>) {
        (self.func.get(), self.args.get_or_init(Tuple::empty), self.keywords.get_or_init(Dict::new))
    }
}

#[methods]
mod partial_methods {
    #[new("(func, /, *args, **keywords)")]
    fn new(vm: &Vm, class: &Type, args: Args) -> PyResult<Ref<Partial>> {
        let Some((function, args)) = args.split_first() else {
            return raise!(vm, TypeError, "type 'partial' takes at least one argument");
        };
        if !function.is_callable() {
            return raise!(vm, TypeError, "the first argument must be callable");
        }
        check_last(vm, &args)?;
        if args.keywords().any(|(_, value)| is_placeholder(value)) {
            return raise!(vm, TypeError, "Placeholder cannot be passed as a keyword argument");
        }
        let is_plain = |inner: &&Partial| {
            inner.head.class().shares_slot(Partial::class(), slots::CALL)
                && inner.head.copy_of_attributes().is_none_or(|own| own.is_empty())
        };
        let (function, stored, keywords) = function
            .downcast::<Partial>()
            .filter(is_plain)
            .map_or_else(|| (function.clone(), Tuple::empty(), Dict::new()), Partial::parts);
        crate::ensure_copies(vm, stored.len() + args.len())?;
        let keywords = keywords.copy();
        args.keywords().for_each(|(name, value)| keywords.set_str(name, value.clone()));
        let args = OptField::new(Tuple::from_slice(Borrowed::as_values(&merge(&stored, &args))));
        Ok(Partial { head: Object::NEW, func: Field::new(function), args, keywords: OptField::new(keywords) }
            .create_as(class))
    }

    #[call("(*args, **kwargs)")]
    fn call(vm: &Vm, partial: &Partial, args: Args) -> PyResult {
        let (function, stored, keywords) = partial.parts();
        let (needed, given) = (stored.iter().filter(|value| is_placeholder(value)).count(), args.len());
        if given < needed {
            return raise!(
                vm,
                TypeError,
                "missing positional arguments in 'partial' call; expected at least {needed}, got {given}"
            );
        }
        crate::ensure_copies(vm, stored.len() + given)?;
        if keywords.is_empty() && needed == 0 {
            return args.prepend(&stored, |args| vm.call_with(&function, args));
        }
        if keywords.is_empty() {
            return vm.call_with(
                &function,
                Args::with_keywords(Borrowed::as_values(&merge(&stored, args.all())), args.keyword_names()),
            );
        }
        let keywords = if args.has_keywords() { keywords.copy() } else { keywords };
        args.keywords().for_each(|(name, value)| keywords.set_str(name, value.clone()));
        vm.call_with_dict(&function, Borrowed::as_values(&merge(&stored, &args)), Some(&keywords))
    }

    #[slot]
    fn __repr__(vm: &Vm, partial: &Partial) -> PyResult<TextBuf> {
        let ((function, stored, keywords), class) = (partial.parts(), partial.head.class().to_ref());
        let name = format!("{}.{}", vm.str(&vm.get_attr(class.value(), intern!("__module__"))?)?, class.qualname());
        let describe = || crate::repr_call(vm, &name, &[&[function], &stored[..]].concat(), &keywords);
        Ok(vm.guard_repr(partial, describe)?.unwrap_or_else(|| "...".into()))
    }

    #[method]
    fn __reduce__(partial: &Partial) -> Ref<Tuple> {
        let ((function, stored, keywords), own) =
            (partial.parts(), partial.head.copy_of_attributes().filter(|own| !own.is_empty()));
        tuple![partial.head.class(), tuple![&function], tuple![function, stored, keywords, own]]
    }

    #[method("(state, /)")]
    fn __setstate__(vm: &Vm, partial: &Partial, state: &Value) -> PyResult<()> {
        let is_dict = |value: &Value| value.is_none() || value.is_a::<Dict>();
        let Some([function, stored, keywords, own]) = state.downcast::<Tuple>().map(Tuple::as_slice) else {
            return raise!(vm, TypeError, "invalid partial state");
        };
        let Some(stored) =
            stored.downcast::<Tuple>().filter(|_| function.is_callable() && is_dict(keywords) && is_dict(own))
        else {
            return raise!(vm, TypeError, "invalid partial state");
        };
        check_last(vm, stored)?;
        partial.func.set(function.clone());
        partial.args.set(if stored.is_exact() { stored.to_ref() } else { Tuple::from_slice(stored) });
        partial.keywords.set(
            keywords
                .downcast::<Dict>()
                .map_or_else(Dict::new, |dict| if dict.is_exact() { dict.to_ref() } else { dict.copy() }),
        );
        partial.head.set_instance_dict(own.clone().into_ref().ok());
        Ok(())
    }
}

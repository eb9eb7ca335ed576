//! Exception groups.

use std::cell::OnceCell;

use scoria_object::builtin::mixins::generic;
use scoria_object::exc::Group;
use scoria_object::prelude::*;

use crate::ascii;

pub(super) fn install() {
    exc::BaseExceptionGroup.extend(&group_methods::TABLE);
    exc::BaseExceptionGroup.extend(&generic::TABLE);
}

/// `ExceptionGroup`, which has two bases and so is no native class.
pub fn exception_group(vm: &Vm) -> PyResult<&'static Type> {
    static CLASS: Global<OnceCell<&Type>> = Global::new(OnceCell::new());
    if let Some(class) = CLASS.get() {
        return Ok(class);
    }
    let class = scoria_object::new_exception_class(vm, "ExceptionGroup", &[&exc::BaseExceptionGroup, &exc::Exception])?;
    Ok(CLASS.get_or_init(|| class.leak()))
}

fn members(group: &Group) -> Ref<Tuple> {
    group.exceptions.get().into_ref().unwrap_or_else(|_| Tuple::empty())
}

fn is_exception_class(value: &Value) -> bool {
    value.downcast::<Type>().is_some_and(Type::extends::<BaseException>)
}

fn matches(vm: &Vm, exception: &Value, condition: &Value) -> PyResult<bool> {
    let is_instance = |class: &Value| class.downcast().is_some_and(|class| exception.class().is_subtype_of(class));
    match condition.downcast_exact::<Tuple>() {
        Some(classes) if classes.iter().all(is_exception_class) => Ok(classes.iter().any(is_instance)),
        _ if is_exception_class(condition) => Ok(is_instance(condition)),
        _ if condition.is_callable() && !condition.is_a::<Type>() => vm.truth(&vm.call_one(condition, exception)?),
        _ => raise!(
            vm,
            TypeError,
            "expected an exception type, a tuple of exception types, or a callable (other than a class)"
        ),
    }
}

/// A group like `original` that holds `exceptions`, or `None` if there are none.
fn subset(vm: &Vm, original: &Group, exceptions: Vec<Value>) -> PyResult<Option<Value>> {
    if exceptions.is_empty() {
        return Ok(None);
    }
    let derived = vm.call_method(&original.as_value(), intern!("derive"), &[exceptions.try_into_value(vm)?])?;
    let Some(Group { base, .. }) = derived.downcast() else {
        return raise!(vm, TypeError, "derive must return an instance of BaseExceptionGroup");
    };
    original.base.traceback.get().into_iter().for_each(|traceback| base.traceback.set(traceback));
    base.context.set(original.base.context.get());
    base.cause.set(original.base.cause.get());
    base.suppress_context.set(true);
    if let Some(notes) = vm.lookup_attr(&original.as_value(), intern!("__notes__"))?.filter(Value::is_sequence) {
        vm.set_attr(&derived, intern!("__notes__"), List::from_iterable(vm, &notes)?.value())?;
    }
    Ok(Some(derived))
}

/// The part of `exception` that meets the condition and, if `keep_rest`, the part that does not.
fn partition(
    vm: &Vm,
    exception: &Value,
    condition: &Value,
    keep_rest: bool,
) -> PyResult<(Option<Value>, Option<Value>)> {
    vm.take_step(" in exceptiongroup_split_recursive")?;
    if matches(vm, exception, condition)? {
        return Ok((Some(exception.clone()), None));
    }
    let Some(group) = exception.downcast::<Group>() else { return Ok((None, keep_rest.then(|| exception.clone()))) };
    let (mut matching, mut rest) = (Vec::new(), Vec::new());
    for member in members(group).iter() {
        let parts = partition(vm, member, condition, keep_rest)?;
        parts.0.map_or(Ok(()), |part| matching.try_push(vm, part))?;
        parts.1.map_or(Ok(()), |part| rest.try_push(vm, part))?;
    }
    Ok((subset(vm, group, matching)?, subset(vm, group, rest)?))
}

#[methods]
mod group_methods {
    #[new("(*args, **kwargs)")]
    fn new(vm: &Vm, class: &Type, args: Args<'_>) -> PyResult<Ref<Group>> {
        let [message, sequence] = args.positional() else {
            return raise!(
                vm,
                TypeError,
                "BaseExceptionGroup.__new__() takes exactly 2 arguments ({} given)",
                args.len()
            );
        };
        if !message.is_a::<Str>() {
            return raise!(
                vm,
                TypeError,
                "BaseExceptionGroup.__new__() argument 1 must be str, not {}",
                message.type_name()
            );
        }
        if !sequence.is_sequence() {
            return raise!(vm, TypeError, "second argument (exceptions) must be a sequence");
        }
        let shown = (!sequence.is_a::<List>() && !sequence.is_a::<Tuple>()).then(|| vm.repr(sequence)).transpose()?;
        let exceptions = Tuple::from_iterable(vm, sequence)?;
        if exceptions.is_empty() {
            return raise!(vm, ValueError, "second argument (exceptions) must be a non-empty sequence");
        }
        if let Some(index) = exceptions.iter().position(|member| !member.is_a::<BaseException>()) {
            return raise!(vm, ValueError, "Item {index} of second argument (exceptions) is not an exception");
        }
        let ordinary = exception_group(vm)?;
        let class = match exceptions.iter().all(|member| member.class().is_subtype_of(&exc::Exception)) {
            true if class.is(&exc::BaseExceptionGroup) => ordinary,
            false if class.is(ordinary) => {
                return raise!(vm, TypeError, "Cannot nest BaseExceptions in an ExceptionGroup");
            }
            false if class.is_subtype_of(&exc::Exception) => {
                return raise!(vm, TypeError, "Cannot nest BaseExceptions in '{}'", class.name());
            }
            _ => class,
        };
        let (base, message) = (BaseException::with_args(Tuple::from_slice(&args)), Field::new(message.clone()));
        Ok(Group { base, message, exceptions: Field::new(exceptions), exceptions_repr: Field::new(shown.into_value()) }
            .create_as(class))
    }

    #[getter]
    fn message(group: &Group) -> Value {
        group.message.get()
    }

    #[getter]
    fn exceptions(group: &Group) -> Value {
        group.exceptions.get()
    }

    #[slot]
    fn __str__(vm: &Vm, group: &Group) -> PyResult<TextBuf> {
        let count = members(group).len();
        let summary = format!(" ({count} sub-exception{})", if count > 1 { "s" } else { "" });
        Ok(TextBuf::concat([vm.str(&group.message.get())?.text(), ascii(&summary)]))
    }

    #[slot]
    fn __repr__(vm: &Vm, group: &Group) -> PyResult<TextBuf> {
        let shown = match group.exceptions_repr.get().into_ref::<Str>() {
            Ok(shown) => shown,
            _ if matches!(group.base.args().as_slice(), [_, given] if given.is_a::<List>()) => {
                vm.repr(List::from_iterable(vm, members(group).value())?.value())?
            }
            _ => vm.repr(&group.exceptions.get())?,
        };
        let (name, message) = (group.header().class().short_name(), vm.repr(&group.message.get())?);
        Ok(TextBuf::concat([name.text(), ascii("("), message.text(), ascii(", "), shown.text(), ascii(")")]))
    }

    /// Return a group with the same message and other exceptions.
    #[method("(excs, /)")]
    fn derive(vm: &Vm, group: &Group, exceptions: Value) -> PyResult {
        vm.call(&exc::BaseExceptionGroup.as_value(), &[group.message.get(), exceptions])
    }

    /// Return the part of the group that meets a condition, and the rest.
    #[method("(matcher_value, /)")]
    fn split(vm: &Vm, group: &Value, condition: &Value) -> PyResult<(Option<Value>, Option<Value>)> {
        partition(vm, group, condition, true)
    }

    /// Return the part of the group that meets a condition, or None.
    #[method("(matcher_value, /)")]
    fn subgroup(vm: &Vm, group: &Value, condition: &Value) -> PyResult<Option<Value>> {
        Ok(partition(vm, group, condition, false)?.0)
    }
}

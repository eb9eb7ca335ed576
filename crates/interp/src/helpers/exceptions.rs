//! `raise`, `except`, `except*` and `with`.

use scoria_object::prelude::*;

use super::{argument, helpers, operand};
use crate::activation::EMPTY;

fn exception_class(value: &Value) -> Option<&Type> {
    value.downcast::<Type>().filter(|class| class.extends::<BaseException>())
}

/// The exception that raising `value` raises. `None` if it is neither an exception nor a class of them.
fn instantiate(vm: &Vm, value: &Value) -> PyResult<Option<Ref<BaseException>>> {
    exception_class(value)
        .map_or_else(|| Ok(value.clone().into_ref().ok()), |class| vm.new_exception(class, &[]).map(Some))
}

/// The classes that an `except` clause names.
fn caught_classes<'a>(vm: &Vm, clause: &'a Value) -> PyResult<impl Iterator<Item = &'a Type> + Clone + use<'a>> {
    let classes = clause.downcast::<Tuple>().map_or(std::slice::from_ref(clause), Tuple::as_slice);
    if !classes.iter().all(|class| exception_class(class).is_some()) {
        return raise!(vm, TypeError, "catching classes that do not inherit from BaseException is not allowed");
    }
    Ok(classes.iter().filter_map(Value::downcast))
}

fn new_group(vm: &Vm, members: Value) -> PyResult {
    vm.call(&exc::BaseExceptionGroup.as_value(), &[Str::empty().to_value(), members])
}

/// What `except* clause` catches of `exception`, and what it leaves.
fn split(vm: &Vm, exception: &Value, clause: &Value) -> PyResult<(Value, Value)> {
    let mut classes = caught_classes(vm, clause)?;
    if classes.clone().any(|class| class.is_subtype_of(&exc::BaseExceptionGroup)) {
        return raise!(vm, TypeError, "catching ExceptionGroups with except* is not allowed. Use except instead.");
    }
    let is_group = exception.is_a::<exc::Group>();
    if classes.any(|class| exception.class().is_subtype_of(class)) {
        if is_group {
            return Ok((exception.clone(), Value::none()));
        }
        let group = new_group(vm, tuple![exception].into())?;
        operand::<BaseException>(vm, &group)?.traceback.set(crate::frames::traceback_here(vm));
        return Ok((group, Value::none()));
    }
    if !is_group {
        return Ok((Value::none(), exception.clone()));
    }
    let (parts, class) =
        (vm.call_method(exception, intern!("split"), std::slice::from_ref(clause))?, exception.type_name());
    match parts.downcast_exact::<Tuple>().map(Tuple::as_slice) {
        Some([caught, rest, ..]) => Ok((caught.clone(), rest.clone())),
        Some(short) => raise!(vm, TypeError, "{class}.split must return a 2-tuple, got tuple of size {}", short.len()),
        None => raise!(vm, TypeError, "{class}.split must return a tuple, not {}", parts.type_name()),
    }
}

fn members(group: &exc::Group) -> Ref<Tuple> {
    group.exceptions.get().into_ref().unwrap_or_else(|_| Tuple::empty())
}

fn collect_leaves(vm: &Vm, exception: &Value, leaves: &mut foldhash::HashSet<u64>) -> PyResult<()> {
    vm.check_stack(" while collecting exceptions")?;
    match exception.downcast::<exc::Group>() {
        Some(group) => members(group).iter().try_for_each(|member| collect_leaves(vm, member, leaves)),
        None => Ok(_ = leaves.insert(exception.word())),
    }
}

/// The part of `exception` that holds just these leaves, with its nesting and its metadata.
fn project(vm: &Vm, exception: &Value, leaves: &foldhash::HashSet<u64>) -> PyResult<Option<Value>> {
    vm.check_stack(" while splitting an exception group")?;
    let Some(group) = exception.downcast::<exc::Group>() else {
        return Ok(leaves.contains(&exception.word()).then(|| exception.clone()));
    };
    let kept = members(group)
        .iter()
        .filter_map(|member| project(vm, member, leaves).transpose())
        .collect::<PyResult<Vec<_>>>()?;
    if kept.is_empty() {
        return Ok(None);
    }
    let derived = vm.call_method(exception, intern!("derive"), &[kept.into_value()])?;
    let Some(copy) = derived.downcast::<exc::Group>() else {
        return raise!(vm, TypeError, "derive must return an instance of BaseExceptionGroup");
    };
    copy.base.traceback.set(group.base.traceback.get());
    copy.base.context.set(group.base.context.get());
    copy.base.cause.set(group.base.cause.get());
    copy.base.suppress_context.set(true);
    if let Some(notes) = vm.lookup_attr(exception, intern!("__notes__"))?.filter(Value::is_sequence) {
        vm.set_attr(&derived, intern!("__notes__"), List::from_iterable(vm, &notes)?.value())?;
    }
    Ok(Some(derived))
}

/// Whether an exception is part of `original` that was raised again, which leaves its metadata alone.
fn is_reraised(exception: &Value, original: &BaseException) -> bool {
    let metadata = |exception: &BaseException| {
        [exception.traceback.get_or_none(), exception.cause.get_or_none(), exception.context.get_or_none()]
            .map(|part| part.word())
    };
    exception.downcast().is_some_and(|exception| metadata(exception) == metadata(original))
}

pub fn context_method_name(which: u32) -> &'static Str {
    match which {
        0 => intern!("__enter__"),
        1 => intern!("__exit__"),
        2 => intern!("__aenter__"),
        _ => intern!("__aexit__"),
    }
}

#[cold]
fn not_a_context_manager(vm: &Vm, manager: &Value, which: u32) -> PyResult {
    let has = |which| {
        manager
            .class()
            .lookup(context_method_name(which))
            .is_some_and(|method| method.class().slot(slots::GET).is_some())
    };
    let (wanted, other, statement) = match which < 2 {
        true => ("context manager", "asynchronous context manager", "async with"),
        false => ("asynchronous context manager", "context manager", "with"),
    };
    let hint = (has(which & 2 ^ 2) && has(which & 2 ^ 3))
        .then(|| format!(" but it supports the {other} protocol. Did you mean to use '{statement}'?"));
    let (class, missed) = (manager.class().full_name(), context_method_name(which));
    raise!(
        vm,
        TypeError,
        "'{class}' object does not support the {wanted} protocol (missed {missed} method){}",
        hint.unwrap_or_default()
    )
}

helpers! {
    RAISE(vm, _, [exception, cause @ ..]) {
        let Some(exception) = instantiate(vm, exception)? else { return raise!(vm, TypeError, "exceptions must derive from BaseException") };
        if let Some(cause) = cause.first() {
            let instance = instantiate(vm, cause)?;
            if instance.is_none() && !cause.is_none() {
                return raise!(vm, TypeError, "exception causes must derive from BaseException");
            }
            exception.cause.set(instance);
            exception.suppress_context.set(true);
        }
        Err::<(), _>(vm.throw(exception))
    }

    HANDLED(vm, _, []) {
        vm.handled_exception().map_or_else(|| raise!(vm, RuntimeError, "No active exception to reraise"), Ok)
    }

    /// Returns the exception that was being handled before.
    BEGIN_HANDLING(vm, _, [exception]) {
        Ok(vm.innermost_handling().exception.replace(operand::<BaseException>(vm, exception)?.to_ref()))
    }

    END_HANDLING(vm, _, [previous]) {
        vm.innermost_handling().exception.set(previous.clone().into_ref().ok());
        Ok(())
    }

    MATCHES(vm, _, [clause, exception]) {
        Ok(caught_classes(vm, clause)?.any(|class| exception.class().is_subtype_of(class)))
    }

    SPLIT_GROUP(vm, _, [exception, clause]) {
        let (caught, rest) = split(vm, exception, clause)?;
        if let Some(caught) = caught.downcast::<BaseException>() {
            vm.innermost_handling().exception.set(caught.to_ref());
        }
        Ok((caught, rest))
    }

    /// What a `try` with `except*` clauses raises in the end, given what each of them raised.
    PREPARE_RERAISE_STAR(vm, _, [original, outcomes]) {
        let outcomes = operand::<List>(vm, outcomes)?.to_vec();
        let Some(group) = original.downcast::<exc::Group>() else { return Ok(outcomes.into_iter().next().unwrap_or_default()) };
        let outcomes = outcomes.into_iter().filter(|outcome| !outcome.is_none());
        let (reraised, mut raised): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| is_reraised(outcome, &group.base));
        let mut leaves = foldhash::HashSet::default();
        reraised.iter().try_for_each(|exception| collect_leaves(vm, exception, &mut leaves))?;
        raised.extend(project(vm, original, &leaves)?);
        if raised.len() > 1 { new_group(vm, raised.into_value()) } else { Ok(raised.pop().unwrap_or_default()) }
    }

    /// A context manager's method, bound unless [`CONTEXT_RECEIVER`] gives the manager.
    CONTEXT_METHOD(vm, _, [manager, which]) {
        match manager.class().lookup(context_method_name(argument(which))) {
            Some(method) if method.class().has_flag(flags::METHOD_DESCRIPTOR) => Ok(method),
            Some(method) => vm.bind(method, Some(manager), manager.class()),
            None => not_a_context_manager(vm, manager, argument(which)),
        }
    }

    CONTEXT_RECEIVER(vm, _, [manager, which]) {
        let method = manager.class().lookup(context_method_name(argument(which)));
        let is_unbound = method.is_some_and(|method| method.class().has_flag(flags::METHOD_DESCRIPTOR));
        // SAFETY: `EMPTY` is not a pointer.
        Ok(if is_unbound { manager.clone() } else { unsafe { Value::from_word(EMPTY) } })
    }

    EXIT_WITH_EXCEPTION(vm, _, [exit, manager, exception]) {
        let traceback = operand::<BaseException>(vm, exception)?.traceback.get_or_none();
        let arguments = [manager.clone(), exception.class().to_value(), exception.clone(), traceback];
        vm.call(exit, &arguments[usize::from(manager.word() == EMPTY)..])
    }
}

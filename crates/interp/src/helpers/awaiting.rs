//! `yield from`, `await` and `async for`.

use scoria_object::builtin::code::code_flags;
use scoria_object::prelude::*;

use super::{argument, helpers, operand};
use crate::generator::{AsyncGenerator, Coroutine, Generator, Yielded, awaitable_iterator};

helpers! {
    DELEGATE(vm, function, [iterable]) {
        let is_coroutine = iterable.is_exactly::<Coroutine>();
        if is_coroutine && !function.code().has_flag(code_flags::COROUTINE | code_flags::ITERABLE_COROUTINE) {
            return raise!(vm, TypeError, "cannot 'yield from' a coroutine object in a non-coroutine generator");
        }
        if is_coroutine || iterable.is_exactly::<Generator>() { Ok(iterable.clone()) } else { vm.iter(iterable) }
    }

    /// The second operand is 1 or 2 for the result of `__aenter__` or `__aexit__`.
    AWAITABLE(vm, _, [awaited, origin]) {
        let iterator = match awaitable_iterator(vm, awaited) {
            Err(Raised) if argument(origin) != 0 && awaited.class().slot(slots::AWAIT).is_none() => {
                let method = if argument(origin) == 1 { "__aenter__" } else { "__aexit__" };
                return raise!(vm, TypeError, "'async with' received an object from {method} that does not implement __await__: {}", awaited.type_name());
            }
            iterator => iterator?,
        };
        if iterator.downcast_exact::<Coroutine>().is_some_and(|coroutine| coroutine.core.delegate().is_some()) {
            return raise!(vm, RuntimeError, "coroutine is being awaited already");
        }
        Ok(iterator)
    }

    ASYNC_ITERATOR(vm, _, [iterable]) {
        let Some(aiter) = iterable.class().slot(slots::AITER) else {
            return raise!(vm, TypeError, "'async for' requires an object with __aiter__ method, got {}", iterable.type_name());
        };
        let iterator = aiter(vm, iterable)?;
        if iterator.class().slot(slots::ANEXT).is_none() {
            return raise!(vm, TypeError, "'async for' received an object from __aiter__ that does not implement __anext__: {}", iterator.type_name());
        }
        Ok(iterator)
    }

    ASYNC_NEXT(vm, _, [iterator]) {
        let Some(anext) = iterator.class().slot(slots::ANEXT) else {
            return raise!(vm, TypeError, "'async for' requires an iterator with __anext__ method, got {}", iterator.type_name());
        };
        let next = anext(vm, iterator)?;
        if iterator.is_exactly::<AsyncGenerator>() {
            return Ok(next);
        }
        awaitable_iterator(vm, &next).map_err(|_| {
            vm.error_from_cause(&exc::TypeError, format_args!("'async for' received an invalid object from __anext__: {}", next.type_name()))
        })
    }

    /// The result of a delegate that a thrown exception has finished.
    STOP_VALUE(vm, _, [_, _, stop]) {
        Ok(operand::<exc::Stop>(vm, stop)?.value.get())
    }

    /// The exception that leaves a generator in place of one that would read as its end.
    REPLACE_STOP(vm, function, [exception]) {
        let code = function.code();
        let is_async = code.has_flag(code_flags::ASYNC_GENERATOR);
        let raised = match exception.class() {
            class if class.is_subtype_of(&exc::StopIteration) => "StopIteration",
            class if is_async && class.is_subtype_of(&exc::StopAsyncIteration) => "StopAsyncIteration",
            _ => return Ok(exception.clone()),
        };
        let kind = if is_async { "async generator" } else if code.has_flag(code_flags::COROUTINE) { "coroutine" } else { "generator" };
        let Raised = vm.restore_error(operand::<BaseException>(vm, exception)?.to_ref());
        let Raised = vm.error_from_cause(&exc::RuntimeError, format_args!("{kind} raised {raised}"));
        Ok(vm.take_error().into())
    }

    WRAP_YIELDED(vm, _, [value]) {
        Ok(Yielded::new(value.clone()))
    }
}

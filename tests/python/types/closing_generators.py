"""`close()` chains its GeneratorExit to the exception being handled, and `throw()` does not."""

contexts = []


def inner():
    try:
        yield
    except GeneratorExit as error:
        contexts.append(error.__context__)
        raise


def outer():
    try:
        yield from inner()
    except GeneratorExit as error:
        contexts.append(error.__context__)


def started(function):
    generator = function()
    next(generator)
    return generator


closed, delegating, thrown_into = started(inner), started(outer), started(inner)
handled = KeyError()
try:
    raise handled
except KeyError:
    closed.close()
    delegating.close()
    try:
        thrown_into.throw(GeneratorExit)
    except GeneratorExit:
        pass
assert contexts == [handled, handled, handled, None], contexts

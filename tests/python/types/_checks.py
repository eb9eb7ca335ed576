import contextlib


@contextlib.contextmanager
def raises(kind, fragment=""):
    try:
        yield
    except kind as error:
        assert fragment in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")

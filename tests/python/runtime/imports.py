"""Packages, relative and circular imports, caches, and the library's own files."""

import importlib
import inspect
import json
import os
import pathlib
import pkgutil
import sys
import tempfile
import traceback

with tempfile.TemporaryDirectory() as root:
    files = {
        "shop/__init__.py": "from . import cart",
        "shop/cart.py": "from . import price\nTOTAL = 3",
        "shop/price.py": "from . import cart\nimport shop.cart as again",
        "shop/broken.py": "1 / 0",
        "shop/early.py": "from .early import LATE\nLATE = 1",
    }
    os.mkdir(f"{root}/shop")
    for name, text in files.items():
        pathlib.Path(root, name).write_text(text)
    sys.path.insert(0, root)
    sys.dont_write_bytecode = False

    import shop.price

    assert shop.price.cart is shop.price.again is shop.cart and os.path.exists(shop.cart.__cached__)
    pathlib.Path(shop.cart.__file__).write_text("TOTAL = 40")
    assert importlib.reload(shop.cart).TOTAL == 40
    try:
        import shop.broken
    except ZeroDivisionError as error:
        assert [entry.filename for entry in traceback.extract_tb(error.__traceback__)] == [
            __file__,
            f"{root}/shop/broken.py",
        ]
    assert "shop.broken" not in sys.modules
    try:
        import shop.early
    except ImportError as error:
        assert error.name == "shop.early" and "most likely due to a circular import" in error.msg
    assert "shop.early" not in sys.modules

assert inspect.getsource(json.dumps).startswith("def dumps(")
assert os.path.isfile(json.__file__) and "decoder" in [module.name for module in pkgutil.iter_modules(json.__path__)]
assert {"json", "sys"} <= sys.stdlib_module_names

# Builtins that share code with a native module do not import it, so a finder may use them.
sys.meta_path.insert(0, None)
try:
    sys.modules["_locale"] = sys.modules["_struct"] = None
    with open(os.devnull, "w") as sink:
        assert sink.write(format(1234, "n")) == 4
    assert memoryview(b"\0<").cast("e")[0] == 1.0
finally:
    del sys.meta_path[0], sys.modules["_locale"], sys.modules["_struct"]

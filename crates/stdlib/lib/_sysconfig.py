"""The build settings that `sysconfig` asks the runtime for."""

import _imp


def config_vars() -> dict[str, object]:
    suffix = _imp.extension_suffixes()[0]
    return {"EXT_SUFFIX": suffix, "SOABI": suffix.split(".")[1], "Py_GIL_DISABLED": 0, "Py_DEBUG": 0}

"""What `sysconfig` reports about the build: the settings that a CPython 3.14 extension is compiled with."""

import _sysconfig
import sys

_prefix = sys.base_prefix
_multiarch = sys.implementation._multiarch
_library = f"{_prefix}/lib/python3.14"

build_time_vars: dict[str, object] = {
    **_sysconfig.config_vars(),
    "ABIFLAGS": "",
    "AR": "ar",
    "ARFLAGS": "rcs",
    "BINDIR": f"{_prefix}/bin",
    "BINLIBDEST": _library,
    "CC": "cc",
    "CCSHARED": "-fPIC",
    "CFLAGS": "-DNDEBUG -O2",
    "CONFIG_ARGS": "",
    "CXX": "c++",
    "DESTLIB": _library,
    "EXE": "",
    "HAVE_GETRANDOM": 1,
    "HOST_GNU_TYPE": _multiarch.replace("-", "-pc-", 1),
    "INCLUDEPY": f"{_prefix}/include/python3.14",
    "LDCXXSHARED": "c++ -shared",
    "LDFLAGS": "",
    "LDLIBRARY": "",
    "LDSHARED": "cc -shared",
    "LDVERSION": "3.14",
    "LIBDEST": _library,
    "LIBDIR": f"{_prefix}/lib",
    "LIBRARY": "",
    "MACHDEP": "linux",
    "MULTIARCH": _multiarch,
    "OPT": "-DNDEBUG -O2",
    "PLATLIBDIR": "lib",
    "PYTHONFRAMEWORK": "",
    "Py_ENABLE_SHARED": 0,
    "Py_TRACE_REFS": 0,
    "SHLIB_SUFFIX": ".so",
    "SIZEOF_LONG": 8,
    "SIZEOF_SIZE_T": 8,
    "SIZEOF_VOID_P": 8,
    "SIZEOF_WCHAR_T": 4,
    "TZPATH": "/usr/share/zoneinfo:/usr/lib/zoneinfo:/usr/share/lib/zoneinfo:/etc/zoneinfo",
    "VERSION": "3.14",
    "WITH_DOC_STRINGS": 1,
    "WITH_PYMALLOC": 0,
    "exec_prefix": _prefix,
    "prefix": _prefix,
}

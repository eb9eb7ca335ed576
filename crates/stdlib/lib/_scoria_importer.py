"""Imports the embedded standard library without touching the file system."""

import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import FileFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any
    from zipimport import zipimporter

# Type stubs do not know the private functions of these two.
_imp: Any = sys.modules["_imp"]
_external: Any = sys.modules["_frozen_importlib_external"]


class LibraryLoader(SourceFileLoader):
    """Loads a module from the executable, whether or not its file has been unpacked."""

    def get_code(self, fullname: str) -> CodeType | None:
        code = None if sys.flags.optimize else _imp._library_code(self.path)
        return code or super().get_code(fullname)

    def get_data(self, path: str) -> bytes:
        data = _imp._library_data(str(path))
        return super().get_data(path) if data is None else data


class LibraryFinder(FileFinder):
    """Finds the modules in one directory of the embedded library."""

    def find_spec(self, fullname: str, target: object = None) -> ModuleSpec | None:
        stem = f"{self.path}/{fullname.rpartition('.')[2]}"
        is_package = _imp._is_library_package(stem)
        if is_package is None:
            return None
        path = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        spec = ModuleSpec(fullname, LibraryLoader(fullname, path), origin=path)
        spec.has_location = True
        if is_package:
            spec.submodule_search_locations = [stem]
        return spec


def library_hook(path: str) -> LibraryFinder:
    if not _imp._is_library_directory(path):
        raise ImportError("not a directory of the embedded library", path=path)
    return LibraryFinder(path, *_external._get_supported_file_loaders())


def zip_hook(path: str) -> zipimporter:
    from zipimport import zipimporter

    return zipimporter(path)


def install() -> None:
    # Debuggers know the import system's frames, which they step over, by this name.
    globals()["__name__"] = "importlib._embedded"
    sys.path_hooks[:] = [library_hook, *sys.path_hooks, zip_hook]

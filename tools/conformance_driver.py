"""Runs one module of the regression suite, and logs each test that passes: conformance_driver.py MODULE LOG.

Every runtime gets the same terms: CPython's private test modules are hidden, tests marked as details of CPython's
implementation are skipped, and no optional resource, such as the network, is on.
"""

import importlib
import sys
import types
import unittest
from typing import Any

HIDDEN = ("_testcapi", "_testinternalcapi", "_testbuffer", "_testclinic", "_interpreters")


def main(module: str, log_path: str) -> None:
    modules: dict[str, Any] = sys.modules
    modules.update(dict.fromkeys(HIDDEN))
    # The tests of bytes skip themselves if there is no such module.
    modules["_testlimitedcapi"] = types.ModuleType("_testlimitedcapi")

    support: Any = importlib.import_module("test.support")
    support.use_resources = {}
    support.verbose = 0
    support.check_impl_detail = lambda **guards: bool(guards) and not next(iter(guards.values()))

    with open(log_path, "w", buffering=1) as log:

        class Result(unittest.TextTestResult):
            def addSuccess(self, test: unittest.TestCase) -> None:
                log.write(test.id() + "\n")

        tests = unittest.defaultTestLoader.loadTestsFromName(f"test.{module}")
        result_class: Any = Result
        unittest.TextTestRunner(resultclass=result_class, verbosity=0).run(tests)


if __name__ == "__main__":
    main(*sys.argv[1:])

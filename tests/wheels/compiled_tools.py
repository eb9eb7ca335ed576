import os

import black
import mypy.api
import mypy.checker

print(black.__file__.endswith(".so"), mypy.checker.__file__.endswith(".so"))
print(black.format_str("def f(a,b = {'x':1 ,}):\n  return [ i**2 for i in range( a )if i]", mode=black.Mode()))
program = "def half(n: int) -> float:\n    return n / 2\nsize: int = half('3')\n"
print(mypy.api.run(["--cache-dir", os.devnull, "--config-file", os.devnull, "-c", program]))

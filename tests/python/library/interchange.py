"""What CPython stored loads here, and pickling here gives the instructions that CPython wrote, so it loads there."""

import importlib.machinery
import marshal
import pickle
import pickletools
import types

from _samples import STORE, plain, program, rich


def instructions(data):
    """Without the memo, since equal strings may or may not be one object."""
    memo, found = {}, []
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name == "MEMOIZE" or opcode.name.endswith("PUT"):
            memo[len(memo) if argument is None else argument] = found[-1]
        elif opcode.name != "FRAME":
            found.append(memo[argument] if opcode.name.endswith("GET") else (opcode.name, argument))
    return found


for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
    stored = (STORE / f"{protocol}.pickle").read_bytes()
    fresh = rich(protocol)
    assert instructions(pickle.dumps(fresh, protocol)) == instructions(stored), protocol
    for loaded, original in zip(pickle.loads(stored), fresh, strict=True):
        assert instructions(pickle.dumps(loaded)) == instructions(pickle.dumps(original)), (protocol, original)

for version in range(marshal.version + 1):
    assert repr(marshal.loads((STORE / f"{version}.marshal").read_bytes())) == repr(plain())

compiled = types.ModuleType("compiled")
compiled.__file__ = __file__
loader = importlib.machinery.SourcelessFileLoader("compiled", str(STORE / "samples.bytecode"))
exec(loader.get_code("compiled"), vars(compiled))
for _ in range(2000):
    assert compiled.program([1, 0, 3]) == program([1, 0, 3]) == (4, ([2, 6], {0: "  0", 1: "  1"}))

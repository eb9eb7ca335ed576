"""Finds the places that Rust 1.95 miscompiles, in the MIR files under a folder.

When a comparison with a constant is both branched on and used as a value in one block, as in
`let found = byte == b'('; position += usize::from(found); if found { ... }`, an optimization
deletes the comparison and leaves the other use reading a local that nothing assigns. Inlining
can bring the two uses together, so only the optimized build shows it. The remedy is to turn
the use into a branch.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FUNCTION = re.compile(r"^fn (.*?) \{$(.*?)^\}$", re.MULTILINE | re.DOTALL)
BOOL_LOCAL = re.compile(r"let (?:mut )?(_\d+): bool;")


def unassigned_reads(mir: str) -> Iterator[str]:
    for name, body in FUNCTION.findall(mir):
        written = set(re.findall(r"^\s*(_\d+) = ", body, re.MULTILINE)) | set(re.findall(r"&(?:raw )?mut (_\d+)", body))
        read = set(re.findall(r"(?:copy|move) (_\d+)", body))
        if read & set(BOOL_LOCAL.findall(body)) - written:
            yield name


def main(folder: Path) -> int:
    files = sorted(folder.rglob("*.mir"))
    faults = [f"{file.name}: {name}" for file in files for name in unassigned_reads(file.read_text())]
    print(*faults, f"{len(faults)} miscompiled functions in {len(files)} crates", sep="\n")
    return int(bool(faults) or not files)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

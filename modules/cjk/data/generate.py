"""Rewrite the character tables beside this file, from the codecs of the Python that runs it.

Numbers are hexadecimal. A later line overrides an earlier one.

    base NAME           start from another table
    lead BYTE LENGTH    a sequence that starts with this byte is this long, if not 2
    run BYTES TEXT      each character is spelled by the next sequence, in both directions
    decode BYTES CODES  what these bytes decode to, which may be nothing
    encode BYTES CODES  what these code points encode to, where `-` is nothing
    span INDEX CODE N   GB 18030 only: the four-byte sequences from this index, in both directions
"""

import codecs
from contextlib import suppress
from itertools import groupby
from pathlib import Path

BASES = {
    "gb2312": "",
    "gbk": "gb2312",
    "gb18030": "gbk",
    "big5": "",
    "cp950": "big5",
    "big5hkscs": "big5",
    "euc_kr": "",
    "cp949": "euc_kr",
    "johab": "",
    "shift_jis": "",
    "cp932": "shift_jis",
    "shift_jis_2004": "shift_jis",
    "shift_jisx0213": "shift_jis_2004",
    "euc_jp": "",
    "euc_jis_2004": "euc_jp",
    "euc_jisx0213": "euc_jis_2004",
}
ASCII = {bytes([code]): chr(code) for code in range(0x80)}
type Table = tuple[dict[bytes, str], dict[str, bytes]]


def sequence_length(name: str, lead: int) -> int:
    decoder = codecs.getincrementaldecoder(name)()
    with suppress(UnicodeError):
        if not decoder.decode(bytes([lead])):
            return 2 if not name.startswith("euc_j") or lead != 0x8F else 3
    return 1


def probe(name: str) -> Table:
    decoding, encoding = {}, {}
    for lead in range(0x100):
        length = sequence_length(name, lead)
        for number in range(lead << 8 * (length - 1), lead + 1 << 8 * (length - 1)):
            with suppress(UnicodeError):
                decoding[number.to_bytes(length)] = number.to_bytes(length).decode(name)
    for text in [*map(chr, range(0x1_0000 if name == "gb18030" else 0x3_0000)), *decoding.values()]:
        if 0 < len(encoded := text.encode(name, "ignore")) < 4:
            encoding[text] = encoded
    return decoding, encoding


def differences(table: Table, base: Table) -> list[str]:
    (decoding, encoding), (decodes, encodes) = table, (dict(base[0]), dict(base[1]))
    new = [
        (key, text) for key, text in decoding.items() if decodes.get(key) != text and len(text) == 1 and text > "\xa0"
    ]
    lines = []
    for _, group in groupby(enumerate(new), lambda item: int.from_bytes(item[1][0]) - item[0]):
        run = dict(pair for _, pair in group)
        lines.append(f"run {min(run).hex()} {''.join(run.values())}")
        decodes |= run
        encodes |= {text: key for key, text in run.items()}

    def codes(text: str) -> str:
        return "".join(f" {ord(char):x}" for char in text)

    lines += [
        f"decode {key.hex()}{codes(decoding.get(key, ''))}"
        for key in decodes | decoding
        if decodes.get(key) != decoding.get(key)
    ]
    changed = [text for text in encodes | encoding if encodes.get(text) != encoding.get(text)]
    return lines + [f"encode {encoding.get(text, b'').hex() or '-'}{codes(text)}" for text in changed]


def spans() -> list[str]:
    encoded = [(chr(code).encode("gb18030", "ignore"), code) for code in range(0x1_0000)]
    indices = sorted(
        (((b[0] - 0x81) * 10 + b[1] - 0x30) * 1260 + (b[2] - 0x81) * 10 + b[3] - 0x30, c)
        for b, c in encoded
        if len(b) == 4
    )
    runs = [list(run) for _, run in groupby(indices, lambda pair: pair[1] - pair[0])]
    return [f"span {run[0][0]:x} {run[0][1]:x} {len(run):x}" for run in runs] + ["span 2e248 10000 100000"]


tables: dict[str, Table] = {"": (ASCII, {text: key for key, text in ASCII.items()})}
for name, base in BASES.items():
    tables[name] = probe(name)
    lines = [f"base {base}"] if base else []
    for lead in range(0x80, 0x100):
        if (length := sequence_length(name, lead)) != (sequence_length(base, lead) if base else 2):
            lines.append(f"lead {lead:x} {length}")
    lines += differences(tables[name], tables[base]) + (spans() if name == "gb18030" else [])
    Path(__file__).with_name(f"{name}.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")

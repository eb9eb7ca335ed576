"""Incremental and stream forms of the multibyte codecs. Each subclass in `encodings` names its `codec`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Buffer, Iterable
    from typing import Any, BinaryIO

_MAX_HELD = 8


class _Conversion:
    codec: Any
    errors: str
    _state = 0

    def __init__(self, errors: str | None = None) -> None:
        self.errors = errors or "strict"

    def __delattr__(self, name: str) -> None:
        if name == "errors":
            raise AttributeError("cannot delete attribute")
        super().__delattr__(name)


class _Encoding(_Conversion):
    _held = ""  # a character that may combine with the next

    def _encode(self, text: object, final: bool) -> bytes:
        whole = self._held + str(text)
        data: bytes
        data, used, self._state = self.codec.encode_part(whole, self.errors, self._state, final)
        self._held = whole[used:]
        return data


class _Decoding(_Conversion):
    _held = b""  # the start of a sequence

    def _decode(self, data: Buffer, final: bool) -> str:
        whole = self._held + data
        text: str
        text, used, self._state = self.codec.decode_part(whole, self.errors, self._state, final)
        self._held = whole[used:]
        return text

    def reset(self) -> None:
        self._held, self._state = b"", 0


class MultibyteIncrementalEncoder(_Encoding):
    def encode(self, input: object, final: bool = False) -> bytes:
        return self._encode(input, final)

    def getstate(self) -> int:
        return self._state | (ord(self._held) << 32 if self._held else 0)

    def setstate(self, state: int, /) -> None:
        held, self._state = divmod(state, 1 << 32)
        self._held = chr(held) if held else ""

    def reset(self) -> None:
        self.setstate(0)


class MultibyteIncrementalDecoder(_Decoding):
    def decode(self, input: Buffer, final: bool = False) -> str:
        return self._decode(input, final)

    def getstate(self) -> tuple[bytes, int]:
        return self._held, self._state

    def setstate(self, state: tuple[bytes, int], /) -> None:
        match state:
            case (bytes(held), int(flags)):
                if len(held) > _MAX_HELD:
                    raise UnicodeDecodeError("multibyte", held, 0, len(held), "pending buffer too large")
                self._held, self._state = held, flags
            case _:
                raise TypeError("setstate(): illegal state argument")


class MultibyteStreamReader(_Decoding):
    def __init__(self, stream: BinaryIO, errors: str | None = None) -> None:
        super().__init__(errors)
        self.stream = stream

    def _read(self, method: str, size: int | None) -> str:
        read = getattr(self.stream, method)
        if size is None or size < 0:
            return self._decode(read(), True)
        text = ""
        while size and not text:
            data = read(size)
            text, size = self._decode(data, not data), 1 if data else 0
        return text

    def read(self, size: int | None = None, /) -> str:
        return self._read("read", size)

    def readline(self, size: int | None = None, /) -> str:
        return self._read("readline", size)

    def readlines(self, size: int | None = None, /) -> list[str]:
        return self.read(size).splitlines(keepends=True)


class MultibyteStreamWriter(_Encoding):
    def __init__(self, stream: BinaryIO, errors: str | None = None) -> None:
        super().__init__(errors)
        self.stream = stream

    def write(self, text: object, /) -> None:
        self.stream.write(self._encode(text, False))

    def writelines(self, lines: Iterable[object], /) -> None:
        for line in lines:
            self.write(line)

    def reset(self) -> None:
        if self._held:
            self.stream.write(self._encode("", True))

"""From bytes in any encoding to blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

from netwinnow.data.limits import MAX_LINE_BYTES
from netwinnow.errors import InputError

CHUNK_BYTES = MAX_LINE_BYTES  # so a line that is too long always crosses the end of a chunk

_ENCODINGS = [
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "cp1252",
    "cp1251",
    "cp932",
    "cp949",
    "gb18030",
]


def line_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines end in LF, and only the last block may end without one."""
    rest = b""
    for chunk in _with_line_feeds(_as_utf8(iter(chunks))):
        end = chunk.rfind(b"\n") + 1
        if len(rest) + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
            raise InputError(
                f"it has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB. Is it a table?"
            )
        if end:
            yield b"".join((rest, memoryview(chunk)[:end]))
        rest = chunk[end:] if end else rest + chunk
    if rest:
        yield rest


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        # ASCII is the same in every narrow encoding, so it says nothing about the rest of the file.
        if chunk.isascii() and b"\0" not in chunk[:4]:
            yield chunk
        elif (encoding := _encoding(chunk)) == "utf_8":
            yield from chain([chunk.removeprefix(codecs.BOM_UTF8)], chunks)
        else:
            for text in codecs.iterdecode(chain([chunk], chunks), encoding):
                yield text.removeprefix("\ufeff").encode()


def _encoding(chunk: bytes) -> str:
    from charset_normalizer import from_bytes

    end = len(chunk)
    while len(chunk) == CHUNK_BYTES and end > 4 and chunk[end - 1] >= ord("0"):  # not inside a character
        end -= 4
    matches = from_bytes(chunk[:end], cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    if not matches:
        raise InputError("it is binary, or text in an unknown encoding. Save the table as CSV in UTF-8")
    # The library ranks by likeness to prose, which a table has none of. Bytes are never UTF-8 by chance.
    return max(matches, key=lambda match: match.encoding == "utf_8").encoding


def _with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for chunk in chunks:
        lines = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        yield lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in lines else lines

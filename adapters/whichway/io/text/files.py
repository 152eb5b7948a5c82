"""Open a user's file as a stream of lines, with errors that name it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias, cast

from isal import igzip, isal_zlib

from whichway.io.text.workbooks import sheet_as_text
from whichway_core import InputError
from whichway_core.errors import suggest

Container: TypeAlias = Literal[
    "text", "gzip", "recoded", "workbook", "parquet", "netcdf", "rds", "statistical"
]
"""Text is streamed if it is UTF-8 with line feeds, and otherwise "recoded" whole, in memory."""

LONGEST_LINE = 1 << 27
STATISTICAL = {
    **dict.fromkeys((".sav", ".zsav"), ("SPSS", "read_sav")),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
_LARGEST_RECODED = 1 << 28
_BUFFER_BYTES = 1 << 18
_SIGNATURES: dict[bytes, Container] = {
    b"\x1f\x8b": "gzip",
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"\x89HDF": "netcdf",
    b"CDF\x01": "netcdf",
    b"CDF\x02": "netcdf",
}
_ARCHIVE = "is compressed in a way that whichway does not read. Unpack it, or use gzip."
_ADVICE = {
    ".idat": "holds raw array data. Make a beta matrix with minfi, sesame or meffil first.",
    **dict.fromkeys((".rdata", ".rda"), "is an R workspace. Save the one object with saveRDS()."),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"), _ARCHIVE),
}


def suffix_of(path: Path) -> str:
    """The lower-case suffix under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def container_of(path: Path) -> Container:
    """What the first bytes say that the file is."""
    with reading(path), path.open("rb") as stream:
        start = stream.read(_BUFFER_BYTES) + stream.readline(_BUFFER_BYTES)
    if not start:
        raise InputError(f"{path} is empty.")
    if advice := _ADVICE.get(suffix_of(path)):
        raise InputError(f"{path} {advice}")
    if suffix_of(path) == ".rds":  # Its first bytes are gzip's.
        return "rds"
    if suffix_of(path) in STATISTICAL:
        return "statistical"
    lines = start[: start.rfind(b"\n")]
    is_utf8 = lines.decode(errors="ignore").encode() == lines and b"\0" not in start
    is_plain = is_utf8 and start.count(b"\r") <= 2 * start.count(b"\n")
    text: Container = "text" if is_plain else "recoded"
    return next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), text)


def is_text(path: Path) -> bool:
    return container_of(path) in ("text", "gzip", "recoded")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the operating system's refusals into messages."""
    try:
        yield
    except FileNotFoundError:
        beside = [entry.name for entry in path.parent.glob("*")]
        hint = suggest(path.name, beside) if beside else "Check the path."
        raise InputError(f"{path} does not exist. {hint}") from None
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def parsing(path: Path, kind: str, advice: str = "If damaged, copy it again.") -> Iterator[None]:
    """Around a library's parser, whose errors for a damaged file are of any type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind}: {error}. {advice}") from None


def missing_extra(path: Path | str, extra: str) -> InputError:
    return InputError(
        f"Reading {path} needs whichway's {extra} extra. In a clone of whichway, run: "
        f'pip install ".[{extra}]"'
    )


def decode(data: bytes, path: Path, first_line: int) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InputError(
            f'{path}, line {line:,}: this is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" '
            "in Excel)."
        ) from None


class _SmallReads(io.FileIO):
    """Keeps the decompressor from reading far ahead, which would falsify `Lines.share_read`."""

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[: 1 << 15]) or 0


class Lines:
    """Whole lines from a stream; `number` and `offset` are those of the next one."""

    def __init__(self, stream: IO[bytes], path: Path) -> None:
        self._stream, self.path, self.number, self.offset = stream, path, 1, 0

    def read(self, size: int = 0) -> bytes:
        """`size` bytes and the rest of the line that they end in; b"" at the end."""
        try:
            data = self._stream.read(size) + (rest := self._stream.readline(LONGEST_LINE))
        except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
            cause = "is truncated" if isinstance(error, EOFError) else f"is damaged ({error})"
            raise InputError(
                f"{self.path}, at or after line {self.number:,}: the gzip file {cause}. "
                "Download or copy it again."
            ) from None
        if len(rest) == LONGEST_LINE:
            raise InputError(
                f"{self.path}: a line at or after line {self.number:,} is longer than the limit "
                f"of {LONGEST_LINE >> 20} MB. Is this a table, with one row a line?"
            )
        self.number += data.count(b"\n") if size else data.endswith(b"\n")
        self.offset += len(data)
        return data

    def skip_to(self, line: int) -> None:
        while self.number < line and self.read():
            pass

    @property
    def share_read(self) -> float:
        """About how much of the file lies behind."""
        if isinstance(self._stream, io.BytesIO):
            return self.offset / len(self._stream.getbuffer())
        on_disk: IO[bytes] = getattr(self._stream, "fileobj", self._stream)
        return on_disk.tell() / self.path.stat().st_size


@contextmanager
def open_lines(path: Path, sheet: str | None = None) -> Iterator[Lines]:
    """Plain or gzip text, or a workbook's sheet as tab-separated text."""
    if (container := container_of(path)) == "gzip":
        with _SmallReads(path) as file, igzip.IGzipFile(fileobj=file) as unpacked:  # type: ignore[no-untyped-call]
            yield Lines(cast(IO[bytes], unpacked), path)
    elif container in ("workbook", "recoded"):
        with parsing(path, "a workbook" if container == "workbook" else "text"):
            text = sheet_as_text(path, sheet) if container == "workbook" else _recoded(path)
        yield Lines(io.BytesIO(text.encode()), path)
    else:
        with path.open("rb", _BUFFER_BYTES) as stream:
            yield Lines(stream, path)


def line_blocks(path: Path, size: int = 0, first_line: int = 1) -> Iterator[tuple[int, bytes]]:
    """Whole lines, one or about `size` bytes at a time, with the number of the first."""
    with open_lines(path) as lines:
        lines.skip_to(first_line)
        while (number := lines.number) and (block := lines.read(size)):
            yield number, block


def _recoded(path: Path) -> str:
    from charset_normalizer import from_bytes

    data = path.read_bytes() if path.stat().st_size <= _LARGEST_RECODED else b"\0"
    # Excel's "Macintosh CSV" is the one that ends its lines with a lone carriage return.
    legacy = "mac_roman" if data.count(b"\r") > 2 * data.count(b"\n") else "cp1252"
    encodings = ["utf_8", "utf_16", "utf_16_le", legacy]
    text = from_bytes(data, cp_isolation=encodings, threshold=1).best()
    if text is None or "\0" in str(text):
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).')
    return io.StringIO(str(text), newline=None).read()

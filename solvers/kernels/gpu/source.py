"""A kernel's source text, with its constants and headers put in."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

from solvers.layout import DType, real_dtype

_ROOT = Path(__file__).parent
_INCLUDE = re.compile(r'#include "(.+)"')
_C_NAMES = {"f4": "float", "f8": "double", "i4": "int"}


class Kernel(NamedTuple):
    """One instance of a `.cu` file, whose entry point is named after the file."""

    file: str
    constants: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, file: str, dtype: DType, **constants: int | str) -> Kernel:
        """`file` is relative to this folder. A constant is an integer, or the name of a type."""
        named: dict[str, int | str]
        named = {"REAL": _C_NAMES[real_dtype(dtype).str[1:]], "IS_COMPLEX": dtype.kind == "c"}
        pairs = sorted((named | constants).items())
        return cls(file, tuple((k, v if isinstance(v, str) else str(int(v))) for k, v in pairs))

    @property
    def entry(self) -> str:
        return Path(self.file).stem

    def source(self, lanes: int) -> str:
        definitions = (_definition(*pair) for pair in (("LANES", str(lanes)), *self.constants))
        return "\n".join([*definitions, _with_headers(self.file)])


def _definition(name: str, value: str) -> str:
    """Headers see only the target's macros. The rest reach them as template arguments."""
    if name in ("LANES", "REAL", "IS_COMPLEX"):
        return f"#define {name} {value}"
    if value[0].isalpha():
        return f"using {name} = {value};"
    return f"[[maybe_unused]] constexpr int {name} = {value};"


@functools.cache
def _with_headers(file: str) -> str:
    """Each header is put in once. Its name is relative to this folder."""
    seen = {file}

    def expand(name: str) -> list[str]:
        lines = [f'#line 1 "{name}"']
        for number, line in enumerate((_ROOT / name).read_text("utf-8").splitlines(), 1):
            include = _INCLUDE.match(line)
            if include is None:
                lines.append("" if line == "#pragma once" else line)
                continue
            if include[1] not in seen:
                seen.add(include[1])
                lines += expand(include[1])
            lines.append(f'#line {number + 1} "{name}"')
        return lines

    return "\n".join(expand(file)) + "\n"

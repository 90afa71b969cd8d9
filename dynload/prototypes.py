"""Sorting C text into types and prototypes, and writing a prototype once for every precision.

cffi takes about 2 ms to parse a prototype, so they are only cut apart here, and each is parsed
when its routine is first called.

The marks that `expand` understands:

=================  =====================================================================
``<t>``            the precision's letter; the prototype is repeated for each of the four
``<T>``, ``<R>``   that precision's scalar type, and its real type
``{real|complex}`` text that differs between the real and the complex routines
``<_64>``, ``<I>`` the prototype is repeated with ``_64`` in its name and int64_t for int
=================  =====================================================================
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # The four letters, then the names of the two complex types.
    Precisions = tuple[str, str, str]


class Prototype:
    """A C function's declaration, cut at its name."""

    def __init__(self, result: str, name: str, parameters: str) -> None:
        self.result = result
        self.name = name
        self.parameters = parameters

    @property
    def pointer_type(self) -> str:
        return f"{self.result} (*)({self.parameters})"

    def __str__(self) -> str:
        return f"{self.result} {self.name}({self.parameters})"


def split(text: str, precisions: Precisions | None = None) -> tuple[str, dict[str, Prototype]]:
    """Return the types and constants of `text` as C, and its prototypes by name."""
    import re

    function = re.compile(r"(?!typedef\b)(?:extern )?([\w *]+?) ?\b(\w+) ?\((?! ?\*)(.*)\)")
    text = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", " ", text).replace("\\\n", " ")
    directive = re.compile(r"(?m)^[ \t]*#.*")
    types = directive.findall(text)
    prototypes = {}
    for statement in _statements(directive.sub("", text)):
        for variant in expand(statement, precisions):
            if match := function.fullmatch(variant):
                prototypes[match[2]] = Prototype(*match.groups())
            else:
                types.append(f"{variant};")
    return "\n".join(types), prototypes


def _statements(text: str) -> Iterator[str]:
    """Cut at each semicolon outside braces, and put each statement on one line."""
    pending = ""
    for piece in text.split(";"):
        pending += piece
        if pending.count("{") > pending.count("}"):
            pending += ";"
        elif statement := " ".join(pending.split()):
            yield statement
            pending = ""
    if pending.strip():
        yield pending  # A brace was left open, which cffi will point out.


def expand(template: str, precisions: Precisions | None) -> Iterator[str]:
    """Yield each declaration that `template` stands for.

    >>> for line in expand("void <t>{sy|he}ev(<T> *a, <R> *w)", ("sdcz", "c32", "c64")):
    ...     print(line)
    void ssyev(float *a, float *w)
    void dsyev(double *a, double *w)
    void cheev(c32 *a, float *w)
    void zheev(c64 *a, double *w)
    """
    import re

    if "<_64>" in template:
        for suffix, integer in ("", "int"), ("_64", "int64_t"):
            yield from expand(template.replace("<_64>", suffix).replace("<I>", integer), precisions)
    elif "<t>" in template and precisions:
        letters, *complex_types = precisions
        real_types = ["float", "double"]
        for i, scalar in enumerate(real_types + complex_types):
            text = re.sub(r"\{(.*?)\|(.*?)\}", r"\1" if i < 2 else r"\2", template)
            text = text.replace("<t>", letters[i]).replace("<T>", scalar)
            yield text.replace("<R>", real_types[i % 2])
    else:
        yield template

"""Sorting C text into types and prototypes, and writing a prototype once for every precision.

cffi takes about 2 ms to parse a prototype. So only the routines' names are worked out here, and a
prototype is expanded and parsed when its routine is first used.

A library's `Marks` say which marks repeat a declaration, and what the other marks then stand for:

=================  =====================================================================
``<t>``            the precision's letter; the prototype is repeated for each of the four
``<r>``, ``<c>``   the same, for the two real or the two complex precisions alone
``<T>``, ``<R>``   that precision's scalar type, and its real type
``{real|complex}`` text that differs between the real and the complex routines
``<_64>``, ``<I>`` the prototype is repeated with ``_64`` in its name and int64_t for int
=================  =====================================================================
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping

    # Each mark that repeats a declaration, and a function that returns the repeats.
    Marks = Mapping[str, Callable[[str], list[str]]]


class Prototype:
    """A C function's declaration, cut at its name."""

    def __init__(self, result: str, name: str, parameters: str) -> None:
        self.result = result
        self.name = name
        self.parameters = parameters

    @property
    def pointer_type(self) -> str:
        return f"{self.result} (*)({self.parameters})"

    def each_parameter(self) -> list[str]:
        """The declaration of each. One that points to a function has commas of its own."""
        found = list(_cut(self.parameters, ",", "()"))
        return [] if found == ["void"] else found

    def __str__(self) -> str:
        space = "" if self.result.endswith("*") else " "
        return f"{self.result}{space}{self.name}({self.parameters})"


class Prototypes:
    """A library's routines by name."""

    def __init__(self, templates: dict[str, str], marks: Marks) -> None:
        self._templates = templates
        self._marks = marks

    def __iter__(self) -> Iterator[str]:
        return iter(self._templates)

    def get(self, name: str) -> Prototype | None:
        return self[name] if name in self._templates else None

    def __getitem__(self, name: str) -> Prototype:
        for declaration in reversed(expand(self._templates[name], self._marks)):
            head, _, parameters = declaration.partition("(")
            if _name_in(head) == name:
                result = head.rstrip().removesuffix(name).removeprefix("extern ").strip()
                return Prototype(result, name, " ".join(parameters[:-1].split()))
        raise KeyError(name)

    def __or__(self, newer: Prototypes) -> Prototypes:
        return Prototypes(self._templates | newer._templates, self._marks)


def read_families(library: str, families: str) -> str:
    """The text of the files in `dynload/declarations/<library>` that `families` names."""
    folder = os.path.join(os.path.dirname(__file__), "declarations", library)
    read = __spec__.loader.get_data  # type: ignore[union-attr] # It reads from a zip file too.
    return "".join(read(os.path.join(folder, f"{name}.h")).decode() for name in families.split())


def split(text: str, marks: Marks) -> tuple[str, Prototypes]:
    """Return the types and constants of `text` as C, and its prototypes."""
    import re

    text = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", " ", text).replace("\\\n", " ")
    directive = re.compile(r"(?m)^[ \t]*#.*")
    types = directive.findall(text) if "#" in text else []
    templates = {}
    for statement in _cut(directive.sub("", text) if types else text, ";", "{}"):
        if _is_prototype(statement):
            heads = expand(statement.partition("(")[0], marks)
            templates.update(dict.fromkeys(map(_name_in, heads), statement))
        else:
            types += [f"{' '.join(each.split())};" for each in expand(statement, marks)]
    return "\n".join(types), Prototypes(templates, marks)


def _is_prototype(statement: str) -> bool:
    head, _, rest = statement.partition("(")
    words = head.replace("*", " ").split()
    is_variable = "=" in head or rest.lstrip().startswith("*")
    return rest.endswith(")") and len(words) > 1 and words[0] != "typedef" and not is_variable


def _name_in(head: str) -> str:
    return head.rsplit(None, 1)[-1].rpartition("*")[2]


def _cut(text: str, separator: str, brackets: str) -> Iterator[str]:
    """Cut at each separator outside the brackets."""
    pending = ""
    for piece in text.split(separator):
        pending += piece
        if pending.count(brackets[0]) > pending.count(brackets[1]):
            pending += separator
        elif whole := pending.strip():
            yield whole
            pending = ""
    if pending.strip():
        yield pending  # A bracket was left open, which cffi will point out.


def expand(template: str, marks: Marks) -> list[str]:
    """Return each declaration that `template` stands for.

    >>> for line in expand("void <t>{sy|he}ev(<T> *a, <R> *w)", precisions("sdcz", "c32", "c64")):
    ...     print(line)
    void ssyev(float *a, float *w)
    void dsyev(double *a, double *w)
    void cheev(c32 *a, float *w)
    void zheev(c64 *a, double *w)
    """
    found = [template]
    for mark, repeat in marks.items():
        if mark in template:
            found = [each for text in found for each in repeat(text)]
    return found


def _widths(text: str) -> list[str]:
    rows = ("", "int"), ("_64", "int64_t")
    return [text.replace("<_64>", suffix).replace("<I>", integer) for suffix, integer in rows]


WIDTHS: Marks = {"<_64>": _widths}


def precisions(letters: str, *complex_types: str, more: Mapping[str, str] | None = None) -> Marks:
    """The marks of a library that spells the four precisions with `letters`.

    `more` has other marks that start with a precision's letter, and the words that each stands for.
    """
    scalars = dict(zip(letters, ["float", "double", *complex_types], strict=True))
    reals = dict(zip(letters, ["float", "double"] * 2, strict=True))

    def repeater(mark: str, words: list[str]) -> Callable[[str], list[str]]:
        rows = [(word, word[0] in letters[2:], scalars[word[0]], reals[word[0]]) for word in words]

        def repeat(text: str) -> list[str]:
            forms = _real_and_complex(text)
            return [
                forms[is_complex].replace(mark, word).replace("<T>", scalar).replace("<R>", real)
                for word, is_complex, scalar, real in rows
            ]

        return repeat

    words = {"<t>": list(letters), "<r>": list(letters[:2]), "<c>": list(letters[2:])}
    words |= {mark: text.split() for mark, text in (more or {}).items()}
    return {**{mark: repeater(mark, each) for mark, each in words.items()}, **WIDTHS}


def _real_and_complex(text: str) -> tuple[str, str]:
    before, _, rest = text.partition("{")
    real, bar, rest = rest.partition("|")
    if not bar:
        return text, text
    complex_, _, after = rest.partition("}")
    real_after, complex_after = _real_and_complex(after)
    return before + real + real_after, before + complex_ + complex_after

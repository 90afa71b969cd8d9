"""Named tuples that can inherit methods, as `typing.NamedTuple` cannot.

Problems and operations are the keys of caches on every call, so they must hash as fast as tuples.
"""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING, Any, ClassVar, Self


class RecordType(type):
    """Makes the annotated attributes of a class its fields. An `abstract` class has none."""

    def __new__(
        mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], abstract: bool = False
    ) -> RecordType:
        namespace["__slots__"] = ()
        if abstract:
            return super().__new__(mcs, name, bases, namespace)
        parent: Any = bases[0]
        own = type(name, (), namespace).__annotations__
        declared = parent.declared | {field: namespace.pop(field, ...) for field in own}
        namespace["declared"], fields = declared, parent.fields_of(name, declared)
        defaults = [default for default in fields.values() if default is not ...]
        plain = collections.namedtuple(name, fields, defaults=defaults)  # type: ignore[misc]
        return super().__new__(mcs, name, (plain, *bases), namespace)

    @property
    def __bases__(cls) -> tuple[type, ...]:  # type: ignore[override]
        """Older releases of torch.compile know a named tuple only by having `tuple` first here."""
        return tuple, *vars(type)["__bases__"].__get__(cls)


class Record(tuple[Any, ...], metaclass=RecordType, abstract=True):
    #: What the class body gives for each field, or `...` if it gives nothing.
    declared: ClassVar[dict[str, Any]] = {}
    _fields: ClassVar[tuple[str, ...]]
    _field_defaults: ClassVar[dict[str, Any]]

    @staticmethod
    def fields_of(name: str, declared: dict[str, Any]) -> dict[str, Any]:
        """The fields of the subclass `name`, each with its default or `...`."""
        return declared

    if TYPE_CHECKING:

        def _replace(self, **fields: Any) -> Self: ...

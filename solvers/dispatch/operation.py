"""How an operation is declared. The rest of the package derives what it needs from that."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, dataclass_transform

from solvers.layout import DType, Shape
from solvers.options import number
from solvers.problems import Problem
from solvers.records import Record

if TYPE_CHECKING:
    from solvers.algebra.base import Algebra

#: An array of whichever kind an `Algebra` works on.
Value = Any
#: A call's inputs and results, by the problem's names for them.
Values = Mapping[str, Value]
#: For each input, its shape if its gradient is wanted, else None.
Wanted = Sequence[Shape | None]
#: The lengths that the problem's operands name.
Sizes = Mapping[str, int]

#: Every operation that has been declared, by name.
CATALOGUE: dict[str, type[Operation]] = {}

#: Takes the place of a number that travels beside the arrays.
_AT_RUN_TIME = "at run time"


class Fit(NamedTuple):
    """What an operation's options make of its results."""

    #: The lengths that no input gives.
    sizes: Sizes = MappingProxyType({})
    #: The results that are None, and those whose last dimension is 0.
    omitted: Collection[str] = ()
    emptied: Collection[str] = ()


def kept(values: Iterable[Any], present: Iterable[object]) -> list[Any]:
    """The values at the places where `present` is true."""
    return [x for x, each in zip(values, present, strict=True) if each]


def spread(values: Iterable[Any], present: Iterable[object]) -> list[Any]:
    """Undo `kept`, with None at the other places."""
    remaining = iter(values)
    return [next(remaining) if each else None for each in present]


@dataclass_transform(frozen_default=True)
class Operation(Record, abstract=True):
    """A subclass declares an operation, and its annotated attributes are the options.

    An instance holds the options of one call. Its inputs and results are the operands of `problem`.
    """

    #: The class's name in lower case, with underscores. As a field it keeps two operations with
    #: equal options apart in every cache.
    name: str
    problem: ClassVar[type[Problem]]
    #: Whether `solvers` has an array function of this name.
    is_public: ClassVar[bool] = True
    #: For an operation that an option of another's array function selects, that function's name.
    variant_of: ClassVar[str] = ""
    #: The options that are numbers. A new value of one compiles nothing.
    numbers: ClassVar[Sequence[str]] = ()
    #: Whether the results vary smoothly with those, as with a power. We have no derivative in such
    #: a number, so asking for it raises. The derivative in a cutoff is zero, and is allowed.
    is_smooth_in_numbers: ClassVar[bool] = False
    #: For an input of which the problem takes only the leading columns, its full dimensions.
    wider: ClassVar[Mapping[str, str]] = {}
    #: Ends the message for a matrix that should be square.
    if_not_square: ClassVar[str] = ""
    #: Ends the message for a derivative, if it has no formulas.
    if_no_derivative: ClassVar[str] = "detach its inputs"
    #: An input in which the first result is linear, and whose cotangent needs no result.
    linear_in: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        if "_fields" in dir(cls):
            CATALOGUE[cls._field_defaults["name"]] = cls

    @staticmethod
    def fields_of(name: str, declared: dict[str, Any]) -> dict[str, Any]:
        return declared | {"name": "_".join(re.findall("[A-Z][^A-Z]*", name)).lower()}

    @property
    def function(self) -> str:
        """What messages call it."""
        return self.variant_of or self.name

    # From the options to the problem's normal form.

    def transposed(self) -> Collection[str]:
        """The operands that the problem sees transposed."""
        return ()

    def fit(self, dtype: DType, size: Sizes) -> Fit:
        """Make any checks that the problem's shapes do not imply. Lengths may be symbolic."""
        return Fit()

    def problem_options(self, dtype: DType, size: Sizes) -> dict[str, Any]:
        """The problem's options. By default, each is the operation's option of the same name."""
        shared = [name for name in self._fields if name in self.problem._fields]
        return {name: getattr(self, name) for name in shared}

    # The derivative. The formulas take and return no entry for an integer operand. None stands for
    # zero, and at least one of the changes or gradients that a formula is given is not None.

    def for_derivative(self) -> Self:
        """What a framework runs in its place when it may need the formulas. That may have further
        results, for `saves` to name."""
        return self

    def saves(self) -> Collection[str]:
        """The operands that the two formulas read from `at`. Nothing else is kept for them."""
        return ()

    def tangent(self, xp: Algebra, at: Values, /, *changes: Any, **_: Any) -> list[Value]:
        """Forward mode: from a change of each input to that of each result."""
        raise self._no_derivative()

    def cotangent(
        self, xp: Algebra, at: Values, wanted: Wanted, /, *gradients: Any, **_: Any
    ) -> list[Value]:
        """Reverse mode: from a gradient for each result to that of each input.

        For a real loss L and z = x + iy, the gradient is dL/dx + i dL/dy, as in PyTorch.
        """
        raise self._no_derivative()

    def _no_derivative(self) -> NotImplementedError:
        return NotImplementedError(f"{self.name} has no derivative: {self.if_no_derivative}")

    def numbers_are_constants(self) -> TypeError:
        return TypeError(
            f"{self.function} is not differentiated in {' or '.join(self.numbers)}: detach the "
            "number, or write the function over eigh"
        )

    @classmethod
    def has_formulas(cls) -> bool:
        return cls.cotangent is not Operation.cotangent

    # The same two formulas as frameworks see them, with a place for every operand.

    def saved(self, operands: Sequence[Value]) -> list[Value]:
        """From all the inputs and results, those that `saves` names, in its order."""
        return [operands[self.problem._fields.index(name)] for name in self.saves()]

    def forward_mode(self, xp: Algebra, at: Values, changes: Sequence[Value]) -> list[Value]:
        inputs, outputs = self.problem.are_floats
        return spread(self.tangent(xp, at, *kept(changes, inputs)), outputs)

    def reverse_mode(
        self, xp: Algebra, at: Values, wanted: Wanted, gradients: Sequence[Value]
    ) -> list[Value]:
        inputs, outputs = self.problem.are_floats
        found = self.cotangent(xp, at, kept(wanted, inputs), *kept(gradients, outputs))
        return spread(found, inputs)

    # For the frameworks, which compile once for each value of anything that is not an array.

    def split(self) -> tuple[Self, list[Any]]:
        """The operation without its numbers' values, and those values."""
        given = [name for name in self.numbers if getattr(self, name) is not None]
        values = [getattr(self, name) for name in given]
        return self._replace(**dict.fromkeys(given, _AT_RUN_TIME)) if given else self, values

    def joined(self, values: Sequence[Any]) -> Self:
        """Undo `split`."""
        given = [name for name in self.numbers if getattr(self, name) is not None]
        return self._replace(**dict(zip(given, values, strict=True))) if values else self

    def concrete(self) -> Self:
        """With every number as a float."""
        for name in self.numbers:
            if (value := getattr(self, name)) is not None and type(value) is not float:
                try:
                    value = number(name, float(value), name in self._field_defaults)
                except TypeError as error:
                    error.add_note(f"For a traced {name}, pass the matrices as that kind of array.")
                    raise
                return self._replace(**{name: value}).concrete()
        return self

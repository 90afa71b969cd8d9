"""Turning LAPACK's ``info`` values into an error."""

from __future__ import annotations

from dynload.errors import StatusError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What a positive value means, by a part of the routine's name ("_" ends it). First match counts.
_CAUSES = (
    (("getr", "gesv_"), "SINGULAR", "pivot {} is exactly zero"),
    (("trtr",), "SINGULAR", "diagonal element {} is exactly zero"),
    (("potr", "posv"), "NOT_POSITIVE_DEFINITE", "leading minor {} is not positive"),
    (("gels_", "gelsbatched"), "RANK_DEFICIENT", "diagonal element {} of the factor is zero"),
    (("syev", "heev", "geev", "gesv", "gesdd", "gels"), "NO_CONVERGENCE", "it did not converge"),
)


def check_info(codes: Any, routine: str) -> None:
    if hasattr(codes, "flat"):  # NumPy scans a large batch far faster than a loop does.
        codes = codes.ravel()
        failed = codes.nonzero()[0]
    else:
        codes = [codes] if isinstance(codes, int) else list(codes)
        failed = [index for index, code in enumerate(codes) if code != 0]
    if len(failed) == 0:
        return
    code = int(codes[failed[0]])
    name, cause = _explain(code, routine)
    hint = f"at batch index {failed[0]}, {cause}"
    if len(failed) > 1:
        hint += f" ({len(failed)} matrices failed in all)"
    raise StatusError("lapack", routine, code, name, hint)


def _explain(code: int, routine: str) -> tuple[str, str]:
    if code < 0:
        return "ILLEGAL_ARGUMENT", f"argument {-code} has an illegal value"
    spelling = f"{routine.lower()}_"
    for families, name, cause in _CAUSES:
        if any(family in spelling for family in families):
            return name, cause.format(code)
    return "FAILED", f"see what info = {code} means in the routine's documentation"

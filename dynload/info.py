"""Turning LAPACK's ``info`` values into an error."""

from __future__ import annotations

from dynload.errors import StatusError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INDEFINITE = ("sytrf", "hetrf", "sytri", "hetri", "sysv_", "hesv_")
_FULL_RANK = ("gels_", "gelsbatched", "getsls")
_ITERATIONS = (
    *("syev", "heev", "sterf", "steqr", "stedc", "stein", "stebz"),
    *("geev", "gees", "hseqr", "ggev", "gges", "hgeqz"),
    *("gesv", "gesdd", "gejsv", "ggsvd", "bdsqr", "bdsdc", "gels"),
)
_NOT_DEFINITE = "leading minor {} is not positive"

# What a positive value means, by a part of the routine's name ("_" ends it). First match counts.
_CAUSES = (
    (("getr", "gesv_"), "SINGULAR", "pivot {} is exactly zero"),
    (("trtr", "potri"), "SINGULAR", "diagonal element {} is exactly zero"),
    (_INDEFINITE, "SINGULAR", "element {} of the block diagonal factor is exactly zero"),
    (("gesvx", "sysvx", "hesvx"), "SINGULAR", "pivot {} is zero, or past n, rcond is below eps"),
    (("posvx",), "NOT_POSITIVE_DEFINITE", _NOT_DEFINITE + ", or past n, rcond is below eps"),
    (("potr", "posv"), "NOT_POSITIVE_DEFINITE", _NOT_DEFINITE),
    (("pstrf", "gglse", "ggglm"), "RANK_DEFICIENT", "a factor does not have full rank"),
    (_FULL_RANK, "RANK_DEFICIENT", "diagonal element {} of the factor is zero"),
    (("sygv", "hegv"), "FAILED", "up to n, no convergence; past n, b is not positive definite"),
    (_ITERATIONS, "NO_CONVERGENCE", "it did not converge"),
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

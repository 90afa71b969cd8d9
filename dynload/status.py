"""Turning a vendor's status code into an error, without its library."""

from __future__ import annotations

from dynload.errors import StatusError

# Causes that the vendors have in common, each under a name of its own.
NO_MEMORY = "the device is out of memory; free some, or use a smaller batch"
BAD_ARGUMENT = "check the sizes, leading dimensions, enums and pointers passed"
BAD_HANDLE = "the handle was never created, was destroyed, or belongs to another device"
KERNEL_FAULT = "a kernel failed, perhaps an earlier one; check that all arrays are device memory"
UNSUPPORTED = "this version of the library does not support these types, sizes or options"
NOT_STARTED = "no usable GPU or driver, no memory for the handle, or the handle was never created"
WRONG_GPU = "this build has no code for this GPU; install a release that supports it"


class Statuses:
    """One library's status codes: the C enum that names them, and hints by name."""

    def __init__(self, library: str, enum: str, hints: dict[str, str]) -> None:
        self.library = library
        self.enum = enum
        self.hints = hints

    def names(self) -> dict[int, str]:
        """Read the enum, in which every value is spelled out."""
        members = self.enum.partition("{")[2].partition("}")[0].split(",")
        pairs = (member.split("=") for member in members)
        return {int(code): name.strip() for name, code in pairs}

    def check(self, status: int, function: str | None = None) -> None:
        if status == 0:
            return
        from operator import index

        code = index(status)
        # An enum from the vendor's own bindings may know a status that is newer than our list.
        name = self.names().get(code) or getattr(status, "name", "an unknown status")
        raise StatusError(self.library, function, code, name, self.hints.get(name, ""))

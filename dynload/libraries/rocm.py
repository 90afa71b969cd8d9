"""What AMD's libraries share: their complex types' names and their install layouts."""

from __future__ import annotations

from dynload.prototypes import precisions
from dynload.system import IS_WINDOWS, LIB
from dynload.toolkit import ToolkitLibrary


class RocmLibrary(ToolkitLibrary):
    """A soname's number does not follow ROCm's release, so each library takes the newest."""

    _marks = precisions("sdcz", "rocblas_float_complex", "rocblas_double_complex")
    _toolkit = ("hip", "hiprtc", "rocblas", "rocsolver")
    _advice = "install ROCm 6 or later and set ROCM_PATH to it"
    # PyTorch carries a ROCm of its own, and a process should not hold two.
    _wheels = (f"_rocm_sdk_*/{LIB}", "torch/lib")
    _homes = (("ROCM_PATH", "/opt/rocm"), *[("HIP_PATH", "/opt/rocm")] * IS_WINDOWS)

    def _ask_version(self) -> str | None:
        text = self.ffi.new("char[256]")
        getattr(self.checked, f"{self.name}_get_version_string")(text, len(text))
        return str(self.ffi.string(text), "ascii")

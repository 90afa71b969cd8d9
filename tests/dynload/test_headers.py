"""Our declarations against the vendors' own: every prototype, constant and type.

Each declaration becomes a static assertion, compiled after the real header.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dynload import Library, cublas, cusolver, hip, hiprtc, lapack, rocblas, rocsolver
from dynload.libraries import cuda
from dynload.libraries.nvrtc import nvrtc

driver = Library("cuda", ["libcuda.so.1"], cuda.STATUSES.enum)


def prototypes(library):
    return {name: library._prototype(name) for name in library._routines()}


def constants(library):
    """The constants that the library itself declares, as its attributes give them."""
    library._routines()
    names = re.findall(r"(\w+) =|#define (\w+)", library._types)
    return {name: getattr(library, name) for name in map("".join, names)}


def structs(library):
    """Each struct's size, and the offset and type of the fields that are not padding."""
    types = {name: library.ffi.typeof(name) for name in library.ffi.list_types()[0]}
    return {
        name: (library.ffi.sizeof(name), {k: v for k, v in ctype.fields if k[0] != "_"})
        for name, ctype in types.items()
        if ctype.kind == "struct"
    }


def same_type(theirs, ours):
    return f"__builtin_types_compatible_p({theirs}, {ours})"


def claims(library):
    """What must be true after the vendor's header, by the name that it is about."""
    ffi = library.ffi
    for name, prototype in prototypes(library).items():
        yield name, same_type(f"__typeof__(&{name})", prototype.pointer_type)
    for name, value in constants(library).items():
        yield name, f"{name} == {value}"
    for name in ffi.list_types()[0]:
        yield name, f"sizeof({name}) == {ffi.sizeof(name)}"
        if ffi.typeof(name).kind in ("pointer", "primitive"):
            yield name, same_type(name, ffi.typeof(name).cname)
    for name, (_, fields) in structs(library).items():
        for key, field in fields.items():
            yield name, f"__builtin_offsetof({name}, {key}) == {field.offset}"
            yield name, same_type(f"__typeof__((({name} *)0)->{key})", field.type.cname)


def refuted(assertions, preamble, flags):
    """Compile `assertions`, and return the names of those that fail."""
    compiler = shutil.which("cc") or pytest.skip("needs a C compiler")
    assertions = list(assertions)
    lines = [f'_Static_assert({claim}, "");' for _, claim in assertions]
    source = "\n".join([preamble, '#line 1 "claims"', *lines])
    command = [compiler, "-fsyntax-only", "-w", *flags, "-x", "c", "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True)
    numbers = re.findall(r"(?m)^claims:(\d+):\d+: error", result.stderr)
    assert numbers or result.returncode == 0, result.stderr
    return {assertions[int(number) - 1][0] for number in numbers}


def preprocessed(preamble, flags):
    compiler = shutil.which("cc") or pytest.skip("needs a C compiler")
    command = [compiler, "-E", "-P", "-w", *flags, "-x", "c", "-"]
    return subprocess.run(
        command, input=preamble, text=True, capture_output=True, check=True
    ).stdout


def functions_in(header, prefix):
    """The names of those that start with `prefix` and are not deprecated."""
    statements = (each for each in header.split(";") if "deprecated" not in each)
    return {x[1] for each in statements if (x := re.search(rf"\b({prefix}\w+) ?\(", each))}


def absent_from(header, library):
    """What the library declares and this release of the header has never heard of."""
    return {name for name, _ in claims(library)} - set(re.findall(r"\w+", header))


def altered(library, right, wrong):
    """A library like this one, with one mistake in its declarations."""
    assert right in library._declarations
    text = library._declarations.replace(right, wrong, 1)
    return type(library)(library.name, library._sonames, text, includes=library._includes)


# NVIDIA


NVIDIA_PREAMBLE = "#include <cuda.h>\n#include <cublas_v2.h>\n#include <cusolverDn.h>"
#: What came after cuSOLVER 12.0 (CUDA 13.0), and then what came with that release.
AFTER_CUDA_13_0 = (
    "Emulation(Mantissa|MaxMantissa|SpecialValues)|EMULATION_(MANTISSA|SPECIAL)|FP64_EMULATED"
    "|X(sytrf|hetr|sygv|stedc|polar)|EigComp|EIG_COMP|CUSOLVERDN_(GEQRF|SYEVD|GESVD|GEEV)"
)
AFTER_CUDA_12 = (
    "MathMode|_MATH$|EmulationStrategy|EMULATION_STRATEGY|CUSOLVERDN_SYEVBATCHED"
    "|CUDA_ERROR_(CALL_REQUIRES_NEWER_DRIVER|CONTAINED|TENSOR_MEMORY_LEAK|KEY_ROTATION)"
)


def nvidia_flags():
    """The headers under CUDA_HOME, or else those of CUDA 13's wheels."""
    folders = [folder for root in sys.path for folder in Path(root).glob("nvidia/cu13/include")]
    if Path(home := os.environ.get("CUDA_HOME", ""), "include/cusolverDn.h").exists():
        folders = [Path(home, "include")]
    for header in "cusolverDn.h", "cublas_v2.h", "cuda.h", "crt/host_defines.h":
        if not any((folder / header).exists() for folder in folders):
            pytest.skip(f"needs {header} from cuda-toolkit[cusolver,cublas,cudart,crt,cccl] 13")
    return [f"-I{folder}" for folder in folders]


def refuted_by_nvidia(library):
    """An older header may lack what is known to be newer, but must agree with all the rest."""
    text = preprocessed(f"{NVIDIA_PREAMBLE}\nCUSOLVER_VER_MAJOR CUSOLVER_VER_MINOR", nvidia_flags())
    release = tuple(map(int, text.split()[-2:]))
    newer = [AFTER_CUDA_13_0] * (release < (12, 4)) + [AFTER_CUDA_12] * (release < (12, 0))
    excused = {x for x in absent_from(text, library) if any(re.search(p, x) for p in newer)}
    return refuted(claims(library), NVIDIA_PREAMBLE, nvidia_flags()) - excused


@pytest.mark.parametrize("library", [cublas, cusolver, driver], ids=lambda library: library.name)
def test_nvidia(library):
    assert len(list(claims(library))) > 100
    assert refuted_by_nvidia(library) == set()


def test_nvrtc():
    assert len(list(claims(nvrtc))) > 20
    assert refuted(claims(nvrtc), "#include <nvrtc.h>", nvidia_flags()) == set()


def test_no_function_of_cusolver_is_missing():
    theirs = functions_in(preprocessed(NVIDIA_PREAMBLE, nvidia_flags()), "cusolver")
    assert len(theirs) > 370
    assert sorted(theirs - set(cusolver._routines())) == []


@pytest.mark.parametrize(
    ("library", "right", "wrong", "culprit"),
    [
        (
            cusolver,
            "hostBytes, int64_t batchSize",
            "hostBytes, int batchSize",
            "cusolverDnXsyevBatched_bufferSize",
        ),
        (cusolver, "MODE_VECTOR = 1", "MODE_VECTOR = 2", "CUSOLVER_EIG_MODE_VECTOR"),
        (cusolver, "cusolverDnCreateParams", "cusolverDnMakeParams", "cusolverDnMakeParams"),
        (cublas, "cublasMath_t mode", "cublasPointerMode_t mode", "cublasSetMathMode"),
        (cublas, "void *workspace, size_t bytes", "void *workspace", "cublasSetWorkspace"),
        (cublas, "double x, y;", "double y, x;", "cuDoubleComplex"),
    ],
    ids=["width", "value", "name", "enum", "count", "layout"],
)
def test_nvidia_rejects_a_mistake(library, right, wrong, culprit):
    assert refuted_by_nvidia(altered(library, right, wrong)) == {culprit}


# LAPACK


def refuted_by_lapack(library):
    # It is not imported, since that would rebind NumPy's own calls.
    spec = importlib.util.find_spec("scipy_openblas32") or pytest.skip("needs scipy-openblas32")
    flags = [f"-I{Path(spec.origin).parent}/include"]
    of_blas, of_lapack = [], []
    for name, prototype in prototypes(library).items():
        ours = library._with_lengths(prototype).pointer_type
        if name[1:] in ("gemm", "trsm"):
            # The BLAS header has no const and no lengths, and spells complex as real.
            ours = re.sub(r"const|_Complex|, size_t", "", ours).replace("lapack_int", "blasint")
            of_blas.append((name, same_type(f"__typeof__(&{name}_)", ours)))
        else:
            of_lapack.append((name, same_type(f"__typeof__(&{name}_)", ours)))
    wrong = refuted(of_blas, "#include <openblas_config.h>\n#include <f77blas.h>", flags)
    return wrong | refuted(of_lapack, "#include <lapack.h>", flags)


def test_lapack():
    assert refuted_by_lapack(lapack) == set()


def test_lapack_rejects_a_mistake():
    mistaken = altered(lapack, "{|<R> *rwork,}", "")
    assert refuted_by_lapack(mistaken) == {"cgeqp3", "zgeqp3"}


# AMD

AMD_HEADERS = {
    hip: "hip/hip_runtime_api.h",
    hiprtc: "hip/hiprtc.h",
    rocblas: "rocblas/rocblas.h",
    rocsolver: "rocsolver/rocsolver.h",
}
#: The first three came with ROCm 7.0, and the others after 7.2.
AFTER_ROCM_6_4 = "mode_mixed|function_steqr|function_syev|norm_type|lange|gecon|sytrs|getrs_npvt"


def amd_header(header):
    folder = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "include")
    if not (folder / header).exists():
        pytest.skip(f"needs {header} under ROCM_PATH")
    preamble = f"#include <hip/hip_runtime_api.h>\n#include <{header}>"
    return preamble, [f"-I{folder}", "-D__HIP_PLATFORM_AMD__"]


def refuted_by_amd(library, header):
    preamble, flags = amd_header(header)
    if library.name == "hiprtc":
        flags.append("-Dconst=")  # Its string arrays gained a const after ROCm 6.2.
    absent = absent_from(preprocessed(preamble, flags), library)
    excused = {name for name in absent if re.search(AFTER_ROCM_6_4, name)}
    return refuted(claims(library), preamble, flags) - excused


@pytest.mark.external_data
@pytest.mark.parametrize("library", AMD_HEADERS, ids=lambda library: library.name)
def test_amd(library):
    assert refuted_by_amd(library, AMD_HEADERS[library]) == set()


@pytest.mark.external_data
def test_only_sparse_and_auxiliary_routines_of_rocsolver_are_missing():
    theirs = functions_in(preprocessed(*amd_header(AMD_HEADERS[rocsolver])), "rocsolver_")
    sparse = "rfinfo|csrrf|geblttr"
    unblocked = r"_[sdcz]\w{2,4}2[lr]?(_|$)"
    auxiliary = "_[sdcz]la(cgv|rf|sr|brd|trd|syf)(_64)?$"
    left_out = {name for name in theirs if re.search(f"{sparse}|{unblocked}|{auxiliary}", name)}
    assert len(theirs - left_out) > 600
    assert sorted(theirs - left_out - set(rocsolver._routines())) == []


@pytest.mark.external_data
def test_amd_rejects_a_mistake():
    mistaken = altered(rocsolver, "rocblas_stride strideTau", "int strideTau")
    # The plain form then keeps the stride too.
    forms = [
        batch + width for batch in ("", "_batched", "_strided_batched") for width in ("", "_64")
    ]
    expected = {f"rocsolver_{t}geqrf{form}" for t in "sdcz" for form in forms}
    assert refuted_by_amd(mistaken, AMD_HEADERS[rocsolver]) == expected


def refuted_by_amd_bindings(library):
    """HIP's headers come only with ROCm, but AMD's Python bindings are generated from them."""
    module = pytest.importorskip(f"rocm.bindings.{library.name}", reason="needs rocm-bindings-hip")

    def signature(result, parameters):
        types = [re.sub(r"\w+$", "", text) for text in parameters.split(",")]
        text = ",".join([result, *types])
        text = text.replace("hipDevice_t", "int").replace("hipDeviceptr_t", "void *")
        return re.sub(r"\bconst\b| ", "", text)

    text = Path(module.__file__).with_name(f"cy{library.name}.pxd").read_text()
    found = re.findall(r"(?m)^cdef (.*?)(\w+)\((.*)\)", text)
    signatures = {name: signature(result, parameters) for result, name, parameters in found}
    values = dict(vars(module))
    for value in vars(module).values():
        values |= getattr(value, "__members__", {})

    wrong = {name for name, value in constants(library).items() if values.get(name) != value}
    for name, ours in prototypes(library).items():
        if signatures.get(name) != signature(ours.result, ours.parameters):
            wrong.add(name)
    for name, (size, _) in structs(library).items():
        if getattr(module, name.removesuffix("R0600")).allocate().c_sizeof() != size:
            wrong.add(name)
    return wrong


@pytest.mark.parametrize("library", [hip, hiprtc], ids=lambda library: library.name)
def test_amd_bindings(library):
    assert refuted_by_amd_bindings(library) == set()


@pytest.mark.parametrize(
    ("right", "wrong", "culprit"),
    [
        ("size_t bytesToKeep", "int bytesToKeep", "hipMemPoolTrimTo"),
        ("WarpSize = 87", "WarpSize = 86", "hipDeviceAttributeWarpSize"),
        ("_rest[9]", "_rest[8]", "hipMemPoolProps"),
    ],
    ids=["width", "value", "layout"],
)
def test_amd_bindings_reject_a_mistake(right, wrong, culprit):
    assert refuted_by_amd_bindings(altered(hip, right, wrong)) == {culprit}

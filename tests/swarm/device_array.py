"""A PyTorch tensor that NumPy's functions accept, so that code for NumPy arrays runs on a GPU.

It has NumPy's dtypes and rules of promotion, but only the operations that the families and the
ratios use. A function that is missing here raises a TypeError, and is never run on the host.
"""

import numpy as np
import torch

_RENAMED = {"equal": "eq", "conjugate": "conj_physical", "invert": "bitwise_not"}
#: These take the same positional arguments in both libraries.
_ALIKE = (np.tril, np.triu, np.diagonal, np.clip, np.take_along_axis, np.stack, np.concatenate)


def _torch_dtype(dtype):
    """A GPU has no long double, so that becomes double."""
    dtype = np.dtype(dtype)
    return getattr(torch, {"g": "float64", "G": "complex128"}.get(dtype.char, dtype.name))


def _ldexp(x, shift):
    """Exact, in double. torch.ldexp forms 2^shift, which may be out of range."""
    shift = shift.long().clamp(-3000, 3000)
    third = shift // 3
    for part in (third, third, shift - 2 * third):
        x = x * ((part + 1023) << 52).view(torch.float64)
    return x


def unwrap(x):
    if isinstance(x, tuple | list):
        return tuple(map(unwrap, x))
    return x.tensor if isinstance(x, DeviceArray) else x


def wrap(x):
    if isinstance(x, tuple):
        return tuple(map(wrap, x))
    return DeviceArray(x) if isinstance(x, torch.Tensor) else x


def _reduction(function):
    def reduce(self, axis=None, keepdims=False):
        axis = tuple(range(self.ndim)) if axis is None else axis
        return DeviceArray(function(self.tensor, axis, keepdims))

    return reduce


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, tensor):
        self.tensor = tensor
        self.shape, self.ndim = tuple(tensor.shape), tensor.ndim
        self.dtype = np.dtype(str(tensor.dtype).removeprefix("torch."))

    def __getattr__(self, name):
        if name not in ("real", "T", "mT"):
            raise AttributeError(name)
        return DeviceArray(getattr(self.tensor, name))

    @property
    def imag(self):
        x = self.tensor
        return DeviceArray(x.imag if x.is_complex() else x.new_zeros(()).expand(x.shape))

    max, min, sum = map(_reduction, (torch.amax, torch.amin, torch.sum))
    all, any, argmax = map(_reduction, (torch.all, torch.any, torch.argmax))

    def conj(self):
        return np.conjugate(self)

    def reshape(self, *shape):
        return DeviceArray(self.tensor.reshape(*shape))

    def astype(self, dtype, copy=True):
        return DeviceArray(self.tensor.to(_torch_dtype(dtype), copy=copy))

    def get(self):
        """A NumPy array on the host."""
        return self.tensor.cpu().numpy()

    def __len__(self):
        return len(self.tensor)

    def __bool__(self):
        return bool(self.tensor)

    def __getitem__(self, index):
        return DeviceArray(self.tensor[unwrap(index)])

    def __setitem__(self, index, value):
        self.tensor[unwrap(index)] = self._operand(value, self.dtype)

    def _operand(self, x, dtype):
        options = {"device": self.tensor.device, "dtype": _torch_dtype(dtype)}
        if isinstance(x, np.ndarray):
            return torch.from_numpy(x.copy()).to(**options, non_blocking=True)
        if isinstance(x, DeviceArray):
            return x.tensor.to(**options)
        return torch.full((), np.asarray(x).item(), **options)

    def _promoted(self, *operands):
        dtype = np.result_type(*(getattr(x, "dtype", x) for x in operands))
        return [self._operand(x, dtype) for x in operands]

    def __array_ufunc__(self, ufunc, method, *operands, out=None):
        if method != "__call__":
            return NotImplemented
        if ufunc is np.ldexp:
            result = _ldexp(*map(self._operand, operands, (np.float64, np.int64)))
        elif ufunc is np.rint:
            x = self.tensor
            result = torch.complex(x.real.round(), x.imag.round()) if x.is_complex() else x.round()
        else:
            function = getattr(torch, _RENAMED.get(ufunc.__name__, ufunc.__name__))
            result = function(*self._promoted(*operands))
        return wrap(out[0].tensor.copy_(result) if out else result)

    def __array_function__(self, function, types, arguments, options):
        device = self.tensor.device
        if function in _ALIKE:
            name = function.__name__.replace("along_axis", "along_dim")
            return wrap(getattr(torch, name)(*unwrap(arguments), **options))
        if function is np.where:
            condition, *choices = arguments
            return wrap(torch.where(self._operand(condition, bool), *self._promoted(*choices)))
        if function is np.linalg.norm:
            return wrap(torch.linalg.vector_norm(*unwrap(arguments), **options))
        if function is np.iscomplexobj:
            return self.tensor.is_complex()
        if function is np.zeros:
            shape, dtype = arguments
            return wrap(torch.zeros(shape, dtype=_torch_dtype(dtype), device=device))
        if function is np.arange:
            return wrap(torch.arange(*arguments, device=device))
        return NotImplemented


class Generator:
    """The one method of NumPy's that the families use."""

    def __init__(self, seed, device):
        self._state = torch.Generator(device).manual_seed(seed)

    def integers(self, low, high, shape):
        options = {"generator": self._state, "device": self._state.device, "dtype": torch.int32}
        return DeviceArray(torch.randint(low, high, shape, **options))

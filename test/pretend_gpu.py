"""CUDA's rules on a CPU: tensors that claim to be on a GPU, and refuse to mix with those that are not."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

INDEXING = (Tensor.__getitem__, Tensor.__setitem__)


class OnGpu(Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if function == Tensor.device.__get__:
            return torch.device("cuda", 0)
        if function == Tensor.is_cuda.__get__:
            return True
        if function in (Tensor.numpy, Tensor.__array__):
            raise TypeError("a tensor on the GPU cannot become a numpy array")
        if function is Tensor.cpu:
            return args[0].as_subclass(Tensor).clone()
        # A CPU's indices may index a GPU's tensor, and a scalar mixes with anything.
        operands = (args[0], *args[2:]) if function in INDEXING else (args, kwargs)
        strays = [t for t in tree_leaves(operands) if isinstance(t, Tensor) and not isinstance(t, cls) and t.dim()]
        if strays and function is not torch._has_compatible_shallow_copy_type:
            raise RuntimeError(f"{function} mixes the GPU and the CPU")
        return super().__torch_function__(function, types, args, kwargs or {})


class PretendGpu(TorchFunctionMode):
    """Within it, whatever is made on "cuda" or moved there is an `OnGpu`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is Tensor.to and any(map(_is_cuda, args[1:])):
            return function(*("cpu" if _is_cuda(value) else value for value in args), **kwargs).as_subclass(OnGpu)
        if _is_cuda(kwargs.get("device")):
            return function(*args, **kwargs | {"device": "cpu"}).as_subclass(OnGpu)
        return function(*args, **kwargs)


def _is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")

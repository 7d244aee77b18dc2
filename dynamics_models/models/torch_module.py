"""Exporting a user's torch module, whatever its habits."""

import copy
import inspect
import pickle
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, existing_file
from dynamics_models.models.network_spec import NetworkSpec
from dynamics_models.models.torch_export import export
from dynamics_models.models.window_graph import leak
from dynamics_models.signals import Array

_BATCH = 4  # of a graph that cannot have a dynamic one
_MOST_LEAK = 1e-3  # between the windows of a batch, which rounding stays under

_Place = tuple[nn.Module, str]  # an attribute of a layer


class _Detaching(TorchFunctionMode):
    """Lets a module be copied while it holds computed tensors, as `weight_norm` and a stored hidden state leave."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


class _Plain(nn.Module):
    """Calls a module with a window alone, starting any hidden state afresh, and keeps its first result."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        parameters = inspect.signature(module.forward).parameters.values()
        self.stateful = sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) > 1
        self.stored: list[_Place] = []

    def forward(self, window: Tensor) -> Tensor:
        result = self.module(window, self._state(window)) if self.stateful else self.module(window)
        self._forget()
        return result[0] if isinstance(result, tuple | list) else result

    def find_stored_state(self, shape: tuple[int, int]) -> None:
        """Note the attributes that a call overwrites, which are None for each call from now on."""
        before = _held(self.module)
        # A state that is left over fits only the batch that made it.
        sizes = [size for tensors in before.values() for tensor in tensors for size in tensor.shape[:2]]
        for size in dict.fromkeys([_BATCH, *sizes]):
            try:
                self(torch.zeros(size, *shape))
            except Exception:  # the user's code may raise anything, and will again when it is checked
                continue
            after = _held(self.module)
            self.stored = [place for place in after if [*map(id, after[place])] != [*map(id, before.get(place, ()))]]
            self._forget()
            return

    def _forget(self) -> None:
        for layer, name in self.stored:
            setattr(layer, name, None)

    def _state(self, window: Tensor) -> object:
        if hasattr(self.module, "init_hidden"):
            return self.module.init_hidden(window.shape[0])  # type: ignore[operator]
        for layer in self.module.modules():
            if isinstance(layer, nn.RNNBase):
                zeros = window.new_zeros(
                    layer.num_layers * (1 + layer.bidirectional), window.shape[0], layer.hidden_size
                )
                return (zeros, zeros) if isinstance(layer, nn.LSTM) else zeros
        return None


def _held(module: nn.Module) -> dict[_Place, list[Tensor]]:
    """The tensors that the user's own layers hold in each attribute, apart from their parameters."""
    held = {}
    for layer in module.modules():
        if not type(layer).__module__.startswith("torch."):
            for name, value in [*vars(layer).items(), *layer.named_buffers(recurse=False)]:
                items = value if isinstance(value, tuple | list) else [value]
                if tensors := [item for item in items if isinstance(item, Tensor)]:
                    held[layer, name] = tensors
    return held


def export_foreign(module: nn.Module, spec: NetworkSpec, state_dict: PathLike | None) -> bytes:
    """The module as a checked ONNX graph. The user's own object is left as it was."""
    try:
        with _Detaching():
            module = copy.deepcopy(module)
        plain = _Plain(module.float().cpu()).eval()
    except Exception as error:  # the user's class may hold anything
        raise InputError(f"the module cannot be copied for export: {error}; export it to ONNX yourself") from error
    if state_dict is not None:
        _load(module, state_dict)
    shape = spec.window, len(spec.signals)
    with torch.no_grad():
        _require_windows_apart(plain, shape)
    examples = torch.rand(_BATCH + 3, *shape, generator=torch.Generator().manual_seed(0))
    try:
        return export(plain, examples, sizes=(2, 3, len(examples)))
    except InputError:
        return export(plain, examples[:_BATCH], sizes=(_BATCH,))


def _load(module: nn.Module, state_dict: PathLike) -> None:
    path = existing_file(state_dict)
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
        module.load_state_dict(weights.get("state_dict", weights.get("model_state_dict", weights)))
    except pickle.UnpicklingError:
        raise InputError(f"{path} holds pickled code, which is never loaded; save `module.state_dict()`") from None
    except (RuntimeError, EOFError, AttributeError, KeyError) as error:
        raise InputError(f"{path} is not a state dict of this module: {error}") from None


def _require_windows_apart(plain: _Plain, shape: tuple[int, int]) -> None:
    """Raise unless each window's result depends on that window alone, once stored state is started afresh."""

    def run(windows: Array) -> Array:
        return plain(torch.from_numpy(windows).float()).reshape(_BATCH, -1)[:, -1].numpy().copy()

    plain.find_stored_state(shape)
    try:
        leaked = leak(run, *shape, _BATCH)
        repeats = [run(torch.ones(_BATCH, *shape).numpy()) for _ in range(2)]
    except Exception as error:  # the user's code may raise anything
        state = f", with its stored {' and '.join(name for _, name in plain.stored)} as None" * bool(plain.stored)
        raise InputError(
            f"the module fails on windows of shape (batch, {shape[0]}, {shape[1]}){state}: {error}"
        ) from error
    if (abs(repeats[0] - repeats[1]) > 1e-6 * (1 + abs(repeats[0]))).any():
        raise InputError("the module gives two torques for one window; it must not be random, or change state in place")
    if leaked > _MOST_LEAK:
        raise InputError("the module mixes the windows of a batch; it must take the batch first (batch_first=True)")

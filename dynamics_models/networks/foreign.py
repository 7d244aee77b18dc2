"""Exporting a user's torch module, whatever its habits."""

import copy
import inspect
import pickle

import torch
from torch import Tensor, nn

from dynamics_models.errors import InputError
from dynamics_models.files import PathLike, existing_file
from dynamics_models.models.torque_network import NetworkSpec
from dynamics_models.networks.export import export

_BATCH = 4  # of a graph that cannot have a dynamic one


class _Plain(nn.Module):
    """Calls a module with a window alone, starting any hidden state afresh, and keeps its first result."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        parameters = inspect.signature(module.forward).parameters.values()
        self.stateful = sum(p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters) > 1

    def forward(self, window: Tensor) -> Tensor:
        result = self.module(window, self._state(window)) if self.stateful else self.module(window)
        return result[0] if isinstance(result, tuple | list) else result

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


def export_foreign(module: nn.Module, spec: NetworkSpec, state_dict: PathLike | None) -> bytes:
    """The module as a checked ONNX graph. The user's own object is left as it was."""
    module = copy.deepcopy(module).float().cpu()
    if state_dict is not None:
        path = existing_file(state_dict)
        try:
            weights = torch.load(path, map_location="cpu", weights_only=True)
            module.load_state_dict(weights.get("state_dict", weights.get("model_state_dict", weights)))
        except pickle.UnpicklingError:
            raise InputError(f"{path} holds pickled code, which is never loaded; save `module.state_dict()`") from None
        except (RuntimeError, EOFError, AttributeError, KeyError) as error:
            raise InputError(f"{path} is not a state dict of this module: {error}") from None
    plain, shape = _Plain(module).eval(), (spec.window, len(spec.signals))
    examples = torch.rand(_BATCH + 3, *shape, generator=torch.Generator().manual_seed(0))
    try:
        with torch.no_grad():
            together, apart = (
                plain(batch).reshape(_BATCH, -1) for batch in (examples[:_BATCH], examples[:_BATCH].flip(0))
            )
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"the module fails on windows of shape (batch, {shape[0]}, {shape[1]}): {error}") from error
    if not torch.allclose(together, apart.flip(0), rtol=1e-3, atol=1e-4):
        raise InputError("the module mixes the windows of a batch; it must take the batch first (batch_first=True)")
    try:
        return export(plain, examples, sizes=(2, 3, len(examples)))
    except InputError:
        return export(plain, examples[:_BATCH], sizes=(_BATCH,))

"""Whether a model's description agrees with its own graph and weights. The checks raise `ValueError`."""

import numpy as np

from dynamics_models.models.history import OUTLOOK, PRESENT, channels
from dynamics_models.models.learned import LearnedModel
from dynamics_models.models.physics import LAGS
from dynamics_models.models.windowed import WindowModel

_WIDTHS = 1.9, 60.0  # a signal's range in standard deviations: 2 for a square wave, and about 12 for a speed


def check_learned(model: LearnedModel) -> None:
    """Raise unless the graph, the weights and the listed signals belong together."""
    info = model.info
    if info.horizon is None:
        raise ValueError("its network has no horizon")
    rows = max(info.window, info.memory, LAGS)
    features = rows * len(channels(info.signals)) + (max(info.horizon, 2) + 1) * len(OUTLOOK)
    features += PRESENT * info.adaptive
    matrix = [1 if info.name == "hybrid" else info.horizon + 1, 2 * info.horizon]
    inputs = [port.shape[1:] for port in model.session.get_inputs()]
    outputs = [port.shape[1:] for port in model.session.get_outputs()]
    if inputs != [[features]] or outputs != [matrix]:
        raise ValueError("its graph does not have the kind, signals, window and horizon that it lists")
    if not {"feature_mean", "feature_gain"} <= model.weights.keys():
        raise ValueError("its weights have no scaling")
    for scaling in model.weights["feature_mean"], model.weights["feature_gain"]:
        if scaling.shape != (features,) or scaling.tobytes() not in model.graph:
            raise ValueError("its graph and its weights are of different networks")
    if _listed_out_of_order(model) or _scaled_out_of_order(model):
        raise ValueError(f"its signals ({', '.join(info.signals)}) are not those it was trained on, in their order")


def check_windowed(model: WindowModel) -> None:
    """Raise unless the history that the model keeps can feed its network."""
    info = model.info
    spec = model.network.spec
    if not set(spec.signals) <= {*info.signals, "motor_current"}:
        raise ValueError("its network reads signals that it does not list")
    if spec.rate != model.rate or spec.window + spec.lead > info.window:
        raise ValueError("its network does not have the rate and window that it lists")


def _listed_out_of_order(model: LearnedModel) -> bool:
    """Training lists the angle first, and the ranges in the signals' order. A JSON tool may since have sorted them."""
    signals = list(model.info.signals)
    ranged = list(model.info.ranges)
    return signals[:1] != ["ankle_angle"] or ranged not in (signals, sorted(signals), [])


def _scaled_out_of_order(model: LearnedModel) -> bool:
    """Whether a signal's range rules out its own column of the scaling, and suits another that is free for it.

    A bare mismatch is no proof: a fine-tuned model has its first wearer's scaling and its last wearer's ranges.
    """
    signals = model.info.signals
    if not model.info.ranges:
        return False
    low, high = np.array([model.info.ranges[name] for name in signals]).T[:, :, None]
    mean = model.weights["feature_mean"][: len(signals)]
    gain = model.weights["feature_gain"][: len(signals)]
    width = (high - low) * gain
    suits = (low <= mean) & (mean <= high) & ((gain == 0) | ((_WIDTHS[0] < width) & (width < _WIDTHS[1])))
    suits = suits[1:, 1:]  # by signal and column, after the angle
    misplaced = ~suits.diagonal()
    free = misplaced[None, :] | suits.T
    return bool((misplaced[:, None] & suits & free).any())

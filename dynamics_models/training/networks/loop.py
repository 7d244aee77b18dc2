"""The training loop: AdamW, a plateau schedule and early stopping."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from dynamics_models.errors import InputError
from dynamics_models.training.settings import EpochCallback, Schedule

Loss = Callable[[Tensor], Tensor]  # from sample numbers to a scalar


def accelerator(name: str) -> torch.device:
    """The torch device called "cpu" or "cuda"."""
    if name not in ("cpu", "cuda"):
        raise InputError(f"unknown accelerator {name!r}; choose from cpu, cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("accelerator 'cuda' was asked for, but torch finds no CUDA GPU")
    return torch.device(name)


@contextmanager
def seeded(seed: int, threads: int | None = None) -> Iterator[None]:
    """Seed torch for a block, and leave the caller's generators and thread count as they were.

    Small networks train fastest on one thread, which also makes the result independent of the core count.
    """
    before = torch.get_num_threads()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(threads or before)
        try:
            yield
        finally:
            torch.set_num_threads(before)


def fit(
    network: nn.Module, loss: Loss, training: Tensor, validation: Tensor, schedule: Schedule, on_epoch: EpochCallback
) -> None:
    """Train in place on the sample numbers in `training`, and leave the weights that validated best."""
    optimizer = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimizer,
        factor=schedule.reduction,
        patience=schedule.plateau,
        cooldown=schedule.cooldown,
        min_lr=1e-5,
        threshold=0.0,
    )

    def validate() -> float:
        network.eval()
        with torch.no_grad():
            return sum(loss(part).item() * len(part) for part in validation.split(8192)) / len(validation)

    best, kept, stale = validate(), copy.deepcopy(network.state_dict()), 0
    for epoch in range(1, schedule.epochs + 1):
        network.train()
        order = training[torch.randperm(len(training))[: schedule.epoch_samples]]
        for batch in order.tensor_split(math.ceil(len(order) / schedule.batch)):
            optimizer.zero_grad()
            loss(batch).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
        score = validate()
        plateau.step(score)
        on_epoch(epoch, score)
        stale += 1
        if score < best:
            best, kept, stale = score, copy.deepcopy(network.state_dict()), 0
        if stale >= schedule.patience:
            break
    network.load_state_dict(kept)
    network.eval()

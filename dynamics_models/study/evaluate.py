"""`evaluate`: how well torque can be predicted, by the paper's protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dynamics_models.data.trial import Trial
from dynamics_models.device import Device
from dynamics_models.errors import InputError, choose, require_count, require_extra
from dynamics_models.models.model import Model
from dynamics_models.models.torque_network import TorqueNetwork
from dynamics_models.models.windowed import WindowModel
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import Progress, silent
from dynamics_models.signals import Array
from dynamics_models.study import predictors
from dynamics_models.study.dataset import Dataset, Filtering
from dynamics_models.study.evaluation import Evaluation, score_predictions
from dynamics_models.study.protocol import TABLE_1, Protocol
from dynamics_models.training.settings import Training

PAPER_NETWORKS = ("ffn", "gru", "da-gru")


def evaluate(
    trials: Sequence[Trial],
    held_out: Sequence[Trial] = (),
    *,
    networks: Sequence[str] | None = None,
    models: Mapping[str, Model | TorqueNetwork] | None = None,
    leads: Sequence[int] | None = None,
    protocol: Protocol | None = None,
    settings: Training | None = None,
    epochs: int | None = None,
    signals: Sequence[str] | None = None,
    mass: float | None = None,
    device: Device | None = None,
    accelerator: str = "cpu",
    seed: int = 0,
    jobs: int = -1,
    progress: Progress = silent,
) -> Evaluation:
    """Train the paper's networks and score them, beside Equation 1, persistence and ridge regression.

    Args:
        trials: Each is split 70/15/15 into training, validation and test.
        held_out: Whole trials to test on instead, since repeats of one condition are often near copies.
        networks: Which to train; by default all three, or none if `models` are given.
        models: Your own to score, by name, all at one rate. A model that may not control can still be scored.
        leads: Samples ahead; by default 1 and 20, or those of the `models`.
        protocol: By default the paper's, at the `models`' rate if there are any.
        settings: For every network, in place of Table 1's.
        epochs: The most to train for, in place of 1000.
        mass: The wearer's, kg; by default from each trial's ground force. With neither, errors are in Nm.
    """
    given = {
        name: model.network if isinstance(model, WindowModel) and model.trust is None else model
        for name, model in (models or {}).items()
    }
    specs = [each.spec for each in given.values() if isinstance(each, TorqueNetwork)]
    rates = {each.spec.rate if isinstance(each, TorqueNetwork) else each.rate for each in given.values()}
    protocol = protocol or Protocol(min(rates, default=Protocol.rate))
    if rates - {protocol.rate}:
        raise InputError(f"models are scored at one rate, here {protocol.rate:g} Hz; evaluate the others apart")
    leads = sorted({*(leads or ((1,) if given else (1, 20))), *(spec.lead for spec in specs)})
    for lead in leads:
        require_count(1, 200, lead=lead)
    plans = {}
    for name in (() if given else PAPER_NETWORKS) if networks is None else networks:
        choose("network", name, dict.fromkeys(PAPER_NETWORKS))
        require_extra("torch", "train")
        for lead in leads:
            plan = settings or TABLE_1[name, 1 if lead <= 10 else 20]
            schedule = plan.schedule if epochs is None else replace(plan.schedule, epochs=epochs)
            plans[name, lead] = replace(plan, schedule=schedule, seed=seed, accelerator=accelerator)

    data = Dataset(trials, held_out, protocol=protocol, signals=signals, mass=mass)
    if data.unit == "Nm" and any(spec.unit == "Nm/kg" for spec in specs):
        raise InputError("the network's torque is per kg, and the trials have no ground force; give the mass")
    longest = max(
        [predictors.RIDGE_WINDOW, *(plan.window for plan in plans.values()), *(spec.window for spec in specs)]
    )
    targets = data.targets("test", longest, max(leads))
    predictions: dict[tuple[str, int, str], Array] = {}
    if 1 in leads and all("ankle_angle" in trial for trial in data.trials):
        predictions["equation-1", 1, "zero-phase"] = predictors.equation_1(data, targets, device or Device(), seed)
    for lead in leads:
        predictions["persistence", lead, "zero-phase"] = predictors.persistence(data, targets, lead)
        predictions["ridge", lead, "zero-phase"] = predictors.ridge(data, targets, lead)
    score_predictions(data, targets, predictions)  # fail now, not after training, if there is nothing to score

    slowest_first = sorted(plans, key=lambda key: (key[0] == "ffn", -plans[key].size.hidden))
    live = progress if jobs == 1 else silent
    trained = (
        run_jobs(
            "training", {key: partial(_fit, data, *key, plans[key], live) for key in slowest_first}, jobs, progress
        )
        if plans
        else {}
    )
    scored = [(name, trained[name, lead][0]) for name, lead in plans]
    for name, each in (*scored, *((f"{n}-given" if n in dict(scored) else n, each) for n, each in given.items())):
        if isinstance(each, TorqueNetwork):
            ways: list[Filtering] = ["zero-phase", "causal", "unfiltered"] if each.spec.cutoffs else ["unfiltered"]
            predictions |= {
                (name, each.spec.lead, how): predictors.by_network(data, targets, each, how) for how in ways
            }
        else:
            predictions |= {
                (name, lead, "unfiltered"): predictors.by_model(data, targets, each, lead) for lead in leads
            }
    ordered = dict(sorted(predictions.items(), key=lambda item: item[0][1]))
    return Evaluation(
        *score_predictions(data, targets, ordered),
        {key: network for key, (network, _) in trained.items()},
        {key: count for key, (_, count) in trained.items()},
        data.unit,
        bool(np.isfinite(data.force).any()),
    )


def _fit(data: Dataset, name: str, lead: int, settings: Training, progress: Progress) -> tuple[TorqueNetwork, int]:
    from dynamics_models.study.networks import fit_paper_network

    epochs = []

    def on_epoch(epoch: int, loss: float) -> None:
        epochs.append(epoch)
        progress(f"{name}, {lead} ahead", epoch, settings.schedule.epochs, loss)

    return fit_paper_network(data, name, lead, settings, on_epoch), len(epochs)

"""`tune`: a search with Optuna over the paper's Table 1."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from dynamics_models import AuthorityError, Device, InputError, Trainer, Training, Trial
from dynamics_models.errors import choose, require_count, require_extra
from dynamics_models.files import reserve
from dynamics_models.parallel import run_jobs
from dynamics_models.progress import Progress, silent
from dynamics_models.study.dataset import Dataset
from dynamics_models.study.evaluate import PAPER_NETWORKS
from dynamics_models.study.protocol import paper_settings
from dynamics_models.training.settings import EpochCallback
from mpc import Controller
from simulation.experiments.gain_search import tracking_objective
from simulation.experiments.single_walk import simulate
from simulation.walks import Walk, generate_walk

if TYPE_CHECKING:
    import optuna

Objective = Callable[[Training, EpochCallback], float]

_UNITS = (16, 32, 64, 128, 256, 512)
_HEARTBEAT = 10  # s; a trial that misses three was killed, and is tried again


@dataclass(frozen=True)
class Tuning:
    """The state of a search.

    Attributes:
        settings: The best so far, for `train` or `evaluate`.
        score: Its RMSE, Nm/kg: of validation predictions, or of closed-loop tracking.
    """

    settings: Training
    score: float
    completed: int
    pruned: int


def tune(
    trials: Sequence[Trial],
    network: str = "gru",
    *,
    objective: str = "prediction",
    candidates: int = 50,
    storage: str = "sqlite:///tuning.db",
    lead: int = 1,
    walk: Walk | None = None,
    epochs: int = 1000,
    largest: int = 512,
    mass: float | None = None,
    device: Device | None = None,
    accelerator: str = "cpu",
    workers: int = 1,
    seed: int = 0,
    progress: Progress = silent,
) -> Tuning:
    """Search until the storage holds `candidates` finished ones. Call it again to resume, on this host or another.

    Args:
        objective: "prediction" trains the paper's form, `lead` samples ahead. "closed-loop" trains a model and
            runs it under MPC on `walk`, by default the built-in one.
        storage: An SQLAlchemy URL. Workers on several hosts need a database server.
        epochs: The most for one candidate.
        largest: The most hidden units to try.
    """
    require_extra("optuna", "train")
    choose("network", network, dict.fromkeys(PAPER_NETWORKS))
    choose("objective", objective, dict.fromkeys(("prediction", "closed-loop")))
    require_count(1, 10**6, candidates=candidates, epochs=epochs, workers=workers, lead=lead)
    require_count(16, 512, largest=largest)
    if objective == "prediction" and (walk is not None or device is not None):
        raise InputError("walk and device would not be used: they are for the closed-loop objective")
    if objective != "prediction" and lead != 1:
        raise InputError("lead would not be used: it is for the prediction objective")
    reserve(_database_file(storage))
    score: Objective
    if objective == "prediction":
        score = partial(_prediction_error, Dataset(trials, mass=mass), network, lead)
    else:
        score = partial(_closed_loop_error, trials, network, walk or generate_walk(seed=seed), mass, device)
    name = f"{network}-{objective}-{lead}"
    study = _open(storage, name, None)
    recipe = hashlib.sha256(b"".join(trial["ankle_torque"].tobytes() for trial in trials) + b"%d" % largest).hexdigest()
    if study.user_attrs.get("recipe", recipe) != recipe:
        raise InputError(f"the storage holds a search called {name} on other trials or sizes; give another storage")
    study.set_user_attr("recipe", recipe)

    fixed: dict[str, Any] = {"epochs": epochs, "largest": largest, "accelerator": accelerator, "seed": seed}
    work = partial(_work, storage, name, score, partial(_suggest, network=network, **fixed), candidates)
    if workers == 1:
        work(seed + len(study.trials), progress)  # a resumed search must not draw its first candidates again
    else:
        run_jobs("workers", {index: partial(work, None, silent) for index in range(workers)}, workers, progress)
    states = [trial.state.name for trial in study.trials]
    if "COMPLETE" not in states:
        raise InputError("no candidate finished: each diverged or was refused control; check the trials")
    best = study.best_trial
    return Tuning(_suggest(best, network, **fixed), best.values[0], states.count("COMPLETE"), states.count("PRUNED"))


def _suggest(
    trial: optuna.trial.BaseTrial, network: str, epochs: int, largest: int, accelerator: str, seed: int
) -> Training:
    attention, units = network == "da-gru", [count for count in _UNITS if count <= largest]
    settings = paper_settings(
        window=trial.suggest_int("window", 2, 20),
        layers=1 if attention else trial.suggest_int("layers", 1, 3),
        hidden=trial.suggest_categorical("hidden", units),
        decoder=trial.suggest_categorical("decoder", units[:4]) if attention else 16,
        dropout=0.0 if attention else trial.suggest_float("dropout", 0.1, 0.5),
        batch=trial.suggest_categorical("batch", _UNITS[:5]),
        learning_rate=trial.suggest_float("learning_rate", 1e-5, 1e-1, log=True),
        weight_decay=trial.suggest_float("weight_decay", 1e-5, 1e-1, log=True),
        reduction=trial.suggest_float("reduction", 0.1, 0.9),
    )
    return replace(settings, schedule=replace(settings.schedule, epochs=epochs), accelerator=accelerator, seed=seed)


def _database_file(storage: str) -> str | None:
    """The file that an SQLite URL names."""
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(storage)
    except ArgumentError, ValueError:
        return None  # opening it says what is wrong
    if url.get_backend_name() != "sqlite" or not url.database:
        return None
    return unquote(urlsplit(url.database).path) if "uri" in url.query else url.database


def _open(storage: str, name: str, seed: int | None) -> optuna.Study:
    import optuna
    from sqlalchemy.exc import SQLAlchemyError

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        try:
            database = optuna.storages.RDBStorage(
                storage,
                heartbeat_interval=_HEARTBEAT,
                grace_period=3 * _HEARTBEAT,
                heartbeat_stale_trial_callback=optuna.storages.RetryHeartbeatStaleTrialCallback(max_retry=2),
            )
        except (SQLAlchemyError, ImportError) as error:
            raise InputError(f"the storage cannot be opened: {str(error).splitlines()[0]}") from None
        sampler, pruner = optuna.samplers.TPESampler(seed=seed), optuna.pruners.MedianPruner(3, n_warmup_steps=2)
    return optuna.create_study(storage=database, sampler=sampler, pruner=pruner, study_name=name, load_if_exists=True)


def _work(
    storage: str,
    name: str,
    score: Objective,
    suggest: Callable[[Any], Training],
    candidates: int,
    seed: int | None,
    progress: Progress,
) -> None:
    import optuna

    def attempt(trial: optuna.Trial) -> float:
        def on_epoch(epoch: int, loss: float) -> None:
            trial.report(loss, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        try:
            return score(suggest(trial), on_epoch)
        except AuthorityError as error:
            raise optuna.TrialPruned from error

    study, finished = _open(storage, name, seed), (optuna.trial.TrialState.COMPLETE, optuna.trial.TrialState.PRUNED)
    while (count := len(study.get_trials(False, finished))) < candidates:
        progress("tuning", count, candidates, None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            study.optimize(attempt, n_trials=1)
    progress("tuning", candidates, candidates, None)


def _prediction_error(data: Dataset, network: str, lead: int, settings: Training, on_epoch: EpochCallback) -> float:
    from dynamics_models.study.networks import fit_paper_network

    losses = [1e6]

    def record(epoch: int, loss: float) -> None:
        losses.append(loss)
        on_epoch(epoch, loss)

    fit_paper_network(data, network, lead, settings, record)
    return float(min(losses) ** 0.5)


def _closed_loop_error(
    trials: Sequence[Trial],
    network: str,
    walk: Walk,
    mass: float | None,
    device: Device | None,
    settings: Training,
    on_epoch: EpochCallback,
) -> float:
    trainer = Trainer(trials, mass=mass, device=device, settings=settings)
    model = trainer.fit(network, lambda task, epoch, total, loss: None if loss is None else on_epoch(epoch, loss))
    scores = simulate(Controller(model, walk.reference()), walk, device=device).scores
    return tracking_objective(scores) * (1 + 5 * scores.fallback_share)  # the fallback's tracking is not the network's

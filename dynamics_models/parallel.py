"""Independent jobs through joblib, whose backend the caller may choose."""

import warnings
from collections.abc import Callable, Mapping

from joblib import Parallel, delayed

from dynamics_models.errors import require_count
from dynamics_models.progress import Progress


def require_jobs(jobs: int | None) -> None:
    """Raise unless this is a number of processes, -1 or None."""
    if jobs not in (None, -1):
        require_count(1, 1024, jobs=jobs)


def run_jobs[K, T](label: str, work: Mapping[K, Callable[[], T]], jobs: int, progress: Progress) -> dict[K, T]:
    """Call each function in `work`, `jobs` at a time; -1 means one for each core."""
    results: dict[K, T] = {}
    progress(label, 0, len(work), None)
    pool = Parallel(jobs, return_as="generator", max_nbytes=None, batch_size=1)
    with warnings.catch_warnings():
        # A worker that has imported torch has grown enough for joblib to suspect a leak, and harmlessly replace it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        for key, result in zip(work, pool(delayed(job)() for job in work.values())):
            results[key] = result
            progress(label, len(results), len(work), None)
    return results

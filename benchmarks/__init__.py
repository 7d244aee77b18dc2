"""Timings and measured figures. Run each module with `python -m benchmarks.NAME` from the repository's root."""

import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

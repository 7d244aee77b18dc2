"""The networks, written once in torch. Importing this package needs the `train` extra."""

from dynamics_models.errors import require_extra

require_extra("torch", "train")

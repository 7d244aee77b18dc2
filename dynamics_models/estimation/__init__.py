"""The one estimator of what is uncertain about the leg, which every model and control law reads."""

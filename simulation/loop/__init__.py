"""A controller against a plant: the closed loop, its log and its scores."""

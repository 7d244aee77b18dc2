"""Trials, their torque labels, and the readers of labs' files."""

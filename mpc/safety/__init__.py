"""The guards between the sensors, the control laws and the motor."""

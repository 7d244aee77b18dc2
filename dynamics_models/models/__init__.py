"""Models of ankle torque and angle, behind one interface."""

"""Controllers that change another controller's current."""

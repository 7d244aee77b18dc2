"""Fitting models to logged trials."""

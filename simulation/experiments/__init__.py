"""Comparisons, the scenario suite, data collection, searches and timings."""

"""The paper's prediction study (Prasanna et al. 2023, sections 2.2 to 2.7), on any trials."""

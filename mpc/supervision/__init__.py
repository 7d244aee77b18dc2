"""The one supervisor: residuals, the table that turns them into faults, and the ladder that answers those."""

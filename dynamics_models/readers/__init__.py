"""Reading recordings into trials."""

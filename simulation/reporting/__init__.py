"""Results as people read them: tables, HTML pages and the live view."""

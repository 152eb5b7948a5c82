"""Sample tables, and joining them to other files by id."""

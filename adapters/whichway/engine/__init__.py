"""Settings, the plugins they name, and running tasks over the parts of a matrix."""

"""Direction from the shape of the noise."""

"""A simulated near-eye event camera, and writers of the public datasets' layouts."""

"""The IR in NumPy and SciPy: densities, conditional draws, modes and importance sampling."""

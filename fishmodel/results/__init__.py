"""A finished fit, its folder, and everything that is computed from it."""

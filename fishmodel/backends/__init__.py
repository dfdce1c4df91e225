"""Back ends: a Model goes in, and draws with a verdict come out."""

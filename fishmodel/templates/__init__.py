"""Jinja templates lay out the code; they neither validate nor decide."""

"""Parallel text: reading it, checking it and splitting it."""

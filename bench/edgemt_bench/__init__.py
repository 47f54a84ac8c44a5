"""Measures any translation system on the same work."""

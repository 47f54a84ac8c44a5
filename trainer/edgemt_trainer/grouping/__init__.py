"""Sorts languages into groups, each of which can share an adapter."""

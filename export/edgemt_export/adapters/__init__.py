"""Adapters that stay beside the base of a bundle, instead of being merged into it."""

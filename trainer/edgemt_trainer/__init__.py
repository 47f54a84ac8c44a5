"""Corpora in, checkpoints out."""

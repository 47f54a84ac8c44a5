"""Reads what transformers and peft save, without running any of it."""

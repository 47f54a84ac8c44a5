"""Decoder-only models: the Llama architecture for bundles, and others through transformers."""

"""Offline machine translation: bundles and text in, translations out."""

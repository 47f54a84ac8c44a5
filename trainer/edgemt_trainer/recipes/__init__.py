"""Recipes: TOML files of steps. The shipped ones lie in this folder."""

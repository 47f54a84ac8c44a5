"""The text side of decoder-only models: prompts, and the examples that go into them."""

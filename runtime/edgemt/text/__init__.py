"""Everything between a user's text and token ids: splitting, protection, review."""

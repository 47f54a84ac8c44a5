"""New checkpoints: an untrained model, or a trained one with further languages."""

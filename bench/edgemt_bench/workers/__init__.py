"""What runs in the measured processes. A peer's worker imports nothing from edgemt."""

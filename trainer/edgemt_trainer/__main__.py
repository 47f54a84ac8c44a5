"""For `torchrun -m edgemt_trainer`."""

from edgemt_trainer.cli import main

if __name__ == "__main__":
    raise SystemExit(main())

"""Before a run: `init`, `check` and the demo."""

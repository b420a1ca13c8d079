"""The whole learning pipeline against the peers, on the same folds. docs/evaluation.md has the figures."""

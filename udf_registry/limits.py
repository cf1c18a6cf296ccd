"""The stated limits. Input beyond one is refused at once, by name."""

TEXT_CHARACTERS = 5_000_000
SEED_BYTES = 200 * 10**6
MACRO_DEPTH = 64
LABELS = 10_000  # Of a classifier.

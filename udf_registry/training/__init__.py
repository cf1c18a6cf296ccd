"""Fine-tuning a classifier on a model's rows."""

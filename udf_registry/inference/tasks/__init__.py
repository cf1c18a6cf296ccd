"""What each task does before and after the model. A task maps rows of arguments to results."""

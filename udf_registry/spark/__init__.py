"""Starting Spark with Delta, its worker daemon, and every use of its internals."""

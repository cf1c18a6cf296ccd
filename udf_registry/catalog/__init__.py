"""The warehouse folder as a catalog of tables and views."""

"""Spark's Thrift server, with the functions, the tables and a password."""

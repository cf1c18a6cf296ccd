"""Each SQL function declared once, resolved to a model, and wrapped as a UDF."""

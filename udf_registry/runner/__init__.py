"""The dbt-style project: reading it, ordering it and building it."""

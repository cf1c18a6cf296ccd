"""The project and its last run as one HTML file."""

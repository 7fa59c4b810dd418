"""Random columns and values for each database, and how to ask the server what it stored."""

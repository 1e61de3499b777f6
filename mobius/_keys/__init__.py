"""Keys on their way to C, one at a time or as columns, and the results for a column."""

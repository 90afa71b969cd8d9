"""The functions on arrays: shapes, dtypes, broadcasting and errors."""

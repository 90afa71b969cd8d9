"""From the caller's arrays to a problem: shapes, dtypes, broadcasting, copies and errors."""

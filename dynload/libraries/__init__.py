"""One module for each library: its names, its declarations and its quirks."""

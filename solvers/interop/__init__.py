"""One adapter for each kind of array. None is imported before an array of its kind comes in."""

"""A whole first-order backward pass in one launch, for small matrices."""

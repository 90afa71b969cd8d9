"""PyTorch: its tensors' memory, its autograd and its compiler."""

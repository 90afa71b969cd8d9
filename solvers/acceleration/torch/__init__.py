"""Going under PyTorch's operators."""

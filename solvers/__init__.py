"""Batched QR, least squares, eigh and solve on CPUs and GPUs."""

"""QR and its steps."""

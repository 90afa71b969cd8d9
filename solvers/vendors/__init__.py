"""LAPACK and the GPU vendors' libraries behind one protocol, with their workarounds."""

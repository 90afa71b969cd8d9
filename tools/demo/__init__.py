"""Surface normals and planes of a real depth map: ``python -m tools.demo``."""

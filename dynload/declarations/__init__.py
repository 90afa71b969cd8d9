"""The prototypes of the three large libraries: a folder for each, and a file for each family."""

"""From a problem to a plan: the engine, each device's table of paths, and plans of many steps."""

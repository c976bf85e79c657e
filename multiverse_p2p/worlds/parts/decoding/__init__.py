"""The decoder in the form that each back end runs. `graph.py` defines it."""

"""What the bots of several worlds share. They only choose controls, so they may use floats."""

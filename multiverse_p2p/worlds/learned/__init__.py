"""A world learned from footage of a game. All that is particular to the game is in its tensors."""

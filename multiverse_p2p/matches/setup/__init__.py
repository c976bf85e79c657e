"""What is settled before a match: the plan, the player's settings, and where a room is."""

"""A room, which outlives its matches: who is in it, who gets a seat, and when the next match begins."""

"""What outlasts a match: replays and records, and the laps, ghosts and medals that come from them."""

"""`learn`: from videos and logs of a racing game to a world."""

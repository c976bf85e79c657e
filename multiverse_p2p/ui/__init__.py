"""What the player sees, hears and presses. `words` and `console` need no pygame, so a headless race uses them too."""

"""Playing: the match loops, which know nothing of pygame, and the window that shows them."""

"""The match loops, with their settings, replays and records. They give facts, and ui/ makes the words."""

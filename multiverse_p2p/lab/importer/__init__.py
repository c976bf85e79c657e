"""Makes a world of Enigma Labs' Multiverse checkpoint, and reads its data sets."""

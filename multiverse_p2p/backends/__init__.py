"""Engines that run a network of any size. They know no world."""

"""The matches themselves: on one machine, in a room, or from a replay."""

"""A room that outlives its host. docs/network.md has the rules, and `roommate` is the way in."""

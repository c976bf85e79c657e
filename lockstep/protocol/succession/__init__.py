"""A room that outlives its host. docs/netcode.md has the rules, and `roommate` is the way in."""

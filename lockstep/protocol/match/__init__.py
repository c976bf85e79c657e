"""One match, from its countdown to an ending that all agree on: a type for each role, and their parts."""

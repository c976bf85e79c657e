"""One file that a host hands to callers who lack it, before they join."""

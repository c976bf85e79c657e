"""From a typed line to the changes that it asks for. It runs on the speaker's machine alone, so it may use floats."""

"""Making and measuring worlds. Playing never imports it."""

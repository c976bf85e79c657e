"""All I/O: sockets, addresses and the clock."""

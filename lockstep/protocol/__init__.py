"""What peers say to each other. Bytes and the time go in and bytes come out: there is no socket, clock or thread."""

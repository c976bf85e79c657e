"""ZeroMQ's connections, carried across home routers by iroh: QUIC with hole punching, and a relay to fall back on.

The guest dials a loopback port, its TCP connection becomes a QUIC stream, and the host's end dials the room's loopback
port. QUIC's datagrams take the place of the lanes: as streams, two copies would share a packet, and be lost together.

Each end is a process of its own. As a thread it would queue for the interpreter's lock at every call into iroh,
behind the drawing and the simulation.

`transports`, `datagrams` and `child` run in the game's process, and never import iroh. The rest is the tunnel's.
"""

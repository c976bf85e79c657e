"""A stand-in for iroh-relay, for closed namespaces only: it checks no signature and tells no one their address.

    python tests/labs/relay.py ADDRESS PORT...

The frames are those of the crate iroh-relay, src/protos/: a type byte and a body, in one WebSocket message.
"""

import asyncio
import contextlib
import secrets
import sys
from functools import partial

from websockets.asyncio.server import broadcast, serve
from websockets.exceptions import ConnectionClosed

CHALLENGE, CONFIRMATION, PING, PONG = 0, 2, 9, 10
FORWARDED_AS = {4: 6, 5: 7}  # one datagram, and a batch
KEY = slice(1, 33)


async def carry(clients, client):
    with contextlib.suppress(ConnectionClosed):
        await client.send(bytes([CHALLENGE]) + secrets.token_bytes(16))
        key = (await client.recv())[KEY]
        clients[key] = client
        await client.send(bytes([CONFIRMATION]))
        async for frame in client:
            if frame[0] == PING:
                await client.send(bytes([PONG]) + frame[1:])
            elif frame[0] in FORWARDED_AS and frame[KEY] in clients:
                broadcast([clients[frame[KEY]]], bytes([FORWARDED_AS[frame[0]]]) + key + frame[KEY.stop :])


def answer_probe(client, request):
    return None if request.path == "/relay" else client.respond(200, "")


async def main(address, *ports):
    options = {"subprotocols": ["iroh-relay-v2"], "process_request": answer_probe, "ping_interval": None}
    for port in ports:
        await serve(partial(carry, {}), address, int(port), compression=None, **options)
    print("listening", flush=True)
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

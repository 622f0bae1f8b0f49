"""WebRTC clients, through a LiveKit server.

Each participant has a LiveKit room to itself. In a shared one, any participant could send any other a packet that
reads like the owner's words, and LiveKit has no grant to forbid that. The gateway joins as Delta, and once more as a
stand-in for each other member of the call, so every packet and sound passes through the call's rules.

LiveKit's libraries are slow to load, so only `tokens`, `server`, `link` and `sound` import them, and only `api` and
`service` are imported where LiveKit is not set up.
"""

"""Runs rooms: joins their rules to speech, sockets and the record."""

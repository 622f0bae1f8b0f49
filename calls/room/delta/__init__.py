"""The built-in voice. It obeys fixed phrases and reads out what agents wrote; it makes nothing up."""

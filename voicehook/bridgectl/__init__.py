"""The program on an agent's machine. It imports no Django."""

# All that it needs of Voicehook's dependencies, and of the package around it, to be installed alone.
LIBRARIES = ("agent-client-protocol", "aiohttp", "platformdirs", "psutil", "pydantic", "tomlkit")
SHARED_MODULES = ("__init__.py", "background.py", "refusal.py", "schema.py")

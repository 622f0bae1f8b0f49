import hashlib
from pathlib import Path


def fingerprint(folder: Path) -> str:
    """Changes when any file in it does. ES modules import each other by name, so the names cannot carry a hash."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(str(path.relative_to(folder)).encode() + path.read_bytes())
    return digest.hexdigest()[:8]

"""Sound to words and back. Knows nothing of Django or of rooms."""

import os

# Both libraries report to their makers unless told otherwise, and read this once, as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

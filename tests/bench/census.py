"""`voicehook`, but a server keeps a file beside its data that counts its asyncio tasks by what they run."""

import asyncio
import json
import os
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from voicehook.cli import main


def keep_counting(file):
    while True:
        if loop := getattr(sys.modules.get("daphne.server"), "twisted_loop", None):
            tasks = Counter(getattr(task.get_coro(), "__qualname__", "") for task in asyncio.all_tasks(loop))
            file.with_suffix(".new").write_text(json.dumps(tasks))
            file.with_suffix(".new").replace(file)
        time.sleep(1)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        file = Path(os.environ["VOICEHOOK_DATA"]).with_name("tasks.json")
        threading.Thread(target=keep_counting, args=[file], daemon=True).start()
    main()

import http.server
import threading

import pytest
from huggingface_hub import constants

from calls.speech.graphs import split_in_three
from calls.speech.store import ModelStore, ModelUnavailable, load_graph

CONTENT = bytes(range(256)) * 100_000


class BreakingHub(http.server.BaseHTTPRequestHandler):
    """Serves one file as the hub does, and drops the first download halfway."""

    def do_HEAD(self, start=0):
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.send_header("ETag", f'"{"e" * 64}"')
        self.send_header("X-Repo-Commit", "c" * 40)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
        self.end_headers()

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")[0])
        self.server.starts.append(start)
        self.do_HEAD(start)
        self.wfile.write(CONTENT[start:] if start else CONTENT[: len(CONTENT) // 2])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BreakingHub) as server:
        server.starts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        yield server
        server.shutdown()


def test_a_broken_download_resumes_and_is_never_made_again(hub, tmp_path):
    for _ in range(2):
        assert ModelStore(tmp_path).file("maker/model", "weights.onnx").read_bytes() == CONTENT
    assert [start > 0 for start in hub.starts] == [False, True]


def test_a_damaged_model_names_the_file_to_delete_and_leaves_nothing_half_made(tmp_path):
    (damaged := tmp_path / "voice.onnx").write_bytes(CONTENT[:1000])
    with pytest.raises(ModelUnavailable, match=f"delete {damaged}"):
        ModelStore(tmp_path).prepared(damaged, split_in_three)
    assert list((tmp_path / "voicehook").iterdir()) == []
    with pytest.raises(ModelUnavailable, match="is damaged"):
        load_graph(damaged)

"""examples/web in headless Chromium, served from loopback, against `tactus audio`."""

import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile
from amp.captures import error_db, layer_array, nam

SOUND = np.random.default_rng(1).uniform(-0.5, 0.5, 48000).astype(np.float32)
FADED_IN = 9600

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


def visit(site, profile):
    """What drive.html posts, by name."""
    posts, done = {}, threading.Event()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            posts[self.path[1:]] = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()
            if "done" in posts:
                done.set()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever).start()
        command = [
            "chromium",
            "--headless",
            "--no-sandbox",  # Which cannot start as root.
            "--autoplay-policy=no-user-gesture-required",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--enable-logging=stderr",
            f"--user-data-dir={profile}",
            f"http://127.0.0.1:{server.server_port}/drive.html",
        ]
        with subprocess.Popen(command) as browser:
            done.wait(120)
            browser.terminate()
        server.shutdown()
    assert posts.get("done") == b""
    return posts


@pytest.fixture
def compare(wasm_build, tactus, tmp_path):
    def run(capture, *options):
        site = shutil.copytree(wasm_build / "web", tmp_path / "site")
        shutil.copy(Path(__file__).with_name("drive.html"), site)
        (site / "model.json").write_bytes(capture)
        soundfile.write(site / "in.wav", SOUND, 48000, "FLOAT")
        posts = visit(site, tmp_path / "profile")
        assert posts["status"] == b"Playing through model.json."
        assert b"this is not a model" in posts["refusal"]

        tactus("audio", site / "model.json", site / "in.wav", tmp_path / "out.wav", *options)
        want = soundfile.read(tmp_path / "out.wav")[0]
        error = error_db(np.frombuffer(posts["rendered"], np.float32)[FADED_IN:], want[FADED_IN:])
        print(f"{error:.1f} dB")
        assert error < -90

    return run


def test_wavenet(compare):
    model, _ = nam("WaveNet", {"layers": [layer_array(head_size=1)]}, SOUND[None, :100])
    compare(json.dumps(model).encode())


def test_real_capture(compare, shared):
    compare((shared / "data" / "amps" / "nam-standard" / "model.nam").read_bytes())

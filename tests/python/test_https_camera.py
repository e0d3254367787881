"""clsource and certificates, with Python's HTTPS server as the camera."""

import http.server
import logging
import ssl
import subprocess
import threading

import pytest
from samples import play_into

import clnn


def make_certificate(stem, *options):
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-nodes", "-subj", f"/CN={stem.name}", "-keyout", f"{stem}.key"),
            *("-out", f"{stem}.pem", *options),
        ],
        check=True,
        capture_output=True,
    )


@pytest.fixture
def port(tmp_path):
    """Its certificate, camera.pem, is from authority.pem and for the host `localhost`."""
    make_certificate(authority := tmp_path / "authority")
    signed = ("-CA", f"{authority}.pem", "-CAkey", f"{authority}.key")
    make_certificate(tmp_path / "camera", *signed, "-addext", "subjectAltName=DNS:localhost")
    play_into(tmp_path / "a.jpg", "videotestsrc num-buffers=1 ! jpegenc")
    part = b"--b\r\nContent-Type: image/jpeg\r\n\r\n" + (tmp_path / "a.jpg").read_bytes() + b"\r\n"

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(3 * part)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "camera.pem", tmp_path / "camera.key")
    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize(
    ("host", "trusted", "refusal"),
    [
        ("localhost", "authority.pem", None),
        ("127.0.0.1", "camera.pem", None),
        ("127.0.0.1", "authority.pem", "is for another host"),
        ("localhost", None, "unknown authority"),
    ],
)
def test_a_camera_is_trusted_by_its_authority_or_its_own_certificate(
    tmp_path, port, caplog, monkeypatch, host, trusted, refusal
):
    source = clnn.element(
        "clsource", uri=f"https://{host}:{port}", tls_ca_file=trusted and tmp_path / trusted
    )
    pipeline = clnn.Pipeline(source)
    monkeypatch.setattr(logging.getLogger("clnn"), "filters", [lambda _: pipeline.end() or True])
    assert bool(list(pipeline)) == (refusal is None)
    assert (refusal or "its stream ended") in caplog.text

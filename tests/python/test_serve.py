"""`clnn serve` through its HTTP API."""

import io
import json
import os
import signal
import sqlite3
import ssl
import subprocess
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from prompt_samples import save_matcher, save_owl
from site_rig import LINE, Site, free_port, wait_for
from tool_rig import frames_of, run_tool

TOKEN = "0123456789abcdef"


def write(site: Site, extra: str = "", **cameras: str) -> None:
    """Each camera plays the walk again and again, across the line."""
    usual = f"file: walk.mp4, loop: true, tripwires: [{json.dumps(LINE)}]"
    lines = [f"  {name}: {{{usual}, {own}}}" for name, own in (cameras or {"a": ""}).items()]
    start = "model: m.onnx\nrecord: {pre-roll: 0.5, post-roll: 0.5}\ncameras:\n"
    site.file.write_text(start + "\n".join(lines) + f"\n{extra}\n")


def stripes(jpeg: bytes) -> float:
    """How much the figure's red changes from row to row."""
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)), float)
    redness = pixels[..., 0] - pixels[..., 1]
    column = redness[:, redness.sum(axis=0).argmax()]
    return np.abs(np.diff(column)).sum()


def recorded(site: Site) -> dict:
    return wait_for(lambda: [each for each in site.events(type="crossing") if "clip" in each])[0]


def test_it_runs_with_no_file_and_counts_a_video_once(site):
    site.start("--model", "m.onnx", "walk.mp4")
    site.wait_for_state("walk", "finished")
    (track,) = wait_for(site.events)
    assert (track["type"], track["label"], track["camera"]) == ("track", "red", "walk")
    assert site.request("api/picture", camera="walk")[0] == 200
    assert site.get("health")["status"] == "ok"
    assert b'clnn_frames_total{camera="walk"} 40\n' in site.request("metrics")[2]
    assert "another clnn serve" in run_tool(site.folder, "serve", "-m", "m.onnx", "walk.mp4").stderr
    assert site.stop() == 0
    site.start("--model", "m.onnx", "walk.mp4")
    site.wait_for_state("walk", "finished")
    assert site.events() == [track]


def test_counts_survive_a_kill_and_sigterm_finishes_every_file(site):
    write(site, "publish: {file-path: out.jsonl}")
    site.start()
    event = recorded(site)
    seen = wait_for(lambda: site.crossings() >= 2 and site.crossings())
    site.stop(kill=True)
    site.start()
    assert site.crossings() >= seen
    assert event in site.events()
    wait_for(lambda: site.crossings() > seen)
    assert site.stop() == 0
    assert json.loads((site.folder / "out.jsonl").read_text().splitlines()[-1])["source"] == "a"
    newest = max((site.folder / "clnn-data/recordings").glob("*.mp4"))
    assert len(frames_of(newest)) >= 5
    with closing(sqlite3.connect(site.folder / "clnn-data/site.db")) as database:
        (total,) = database.execute("SELECT sum(forward + backward) FROM totals").fetchone()
        (by_minute,) = database.execute("SELECT sum(forward + backward) FROM counts").fetchone()
    assert total == by_minute > seen


def test_events_are_filtered_and_downloaded(site):
    write(site, a="", **{'"=b"': ""})
    site.start()
    event = recorded(site)
    wait_for(lambda: len(site.events(camera="=b", type="crossing")) >= 2)
    newest, older = site.events(camera="=b", label="red", type="-track", limit=2)
    assert site.events(camera="=b", type="crossing", before=newest["id"])[0] == older
    assert site.events(label="blue") == site.events(to=1000) == []
    assert site.events(**{"from": time.time() + 100}) == []
    rows = site.request("api/events.csv", camera="=b")[2].decode("utf-8-sig").splitlines()
    assert rows[0].startswith("camera,time,type")
    assert f"'=b,{older['time']},crossing,door,{older['track_id']},red" in "".join(rows)
    place = {"camera": "=b", "kind": "tripwire", "place": "door", "minutes": 10**6}
    (step,) = site.get("api/counts", **place)["counts"]
    assert step["forward"] >= 1 <= step["backward"]
    assert site.request("api/counts.csv", **place)[2].count(b"\n") == 2
    wait_for(lambda: site.request(event["clip"])[0] == 200)
    status, _, part = site.request(event["clip"], headers={"Range": "bytes=4-7"})
    assert (status, part) == (206, b"ftyp")


def test_a_failing_camera_is_retried_and_holds_no_other_up(site):
    write(site, f"  gone: rtsp://u:s3cret@127.0.0.1:{free_port()}/live\n  bad: bad.mp4")
    (site.folder / "bad.mp4").write_text("no video")
    site.start()
    site.wait_for_state("gone", "offline")
    wait_for(lambda: site.camera("bad")["starts"] >= 2 and site.crossings() >= 1)
    assert site.camera("bad")["state"] == "failed"
    assert site.get("health")["status"] == "degraded"
    assert site.request("api/picture", camera="gone")[0] == 503
    assert "s3cret" not in json.dumps(site.get("api/state")) + site.log.read_text()


def test_a_reload_changes_only_what_was_edited(site):
    write(site, same="", tuned="", rebuilt="", removed="")
    site.start()
    for name in ("same", "tuned", "rebuilt", "removed"):
        wait_for(lambda name=name: site.camera(name)["frames"] > 20)
    before = {each["name"]: each["frames"] for each in site.get("api/state")["cameras"]}
    write(site, same="", tuned="detect: {min-size: 200}", rebuilt="detect: {nireq: 1}", new="")
    status, _, content = site.request("api/reload", "POST", {})
    assert status == 200
    after = {each["name"]: each["frames"] for each in json.loads(content)["cameras"]}
    assert list(after) == ["same", "tuned", "rebuilt", "new"]
    kept = [name for name in after if after[name] >= before.get(name, 1)]
    assert kept == ["same", "tuned"]
    time.sleep(1)
    since = {"from": time.time(), "type": "crossing"}
    wait_for(lambda: len(site.events(camera="new", **since)) >= 2)
    assert site.events(camera="tuned", **since) == []

    site.file.write_text(site.file.read_text() + "modell: x\n")
    site.process.send_signal(signal.SIGHUP)
    assert "site.yaml:9" in wait_for(lambda: site.get("api/state")["problems"])[0]
    assert site.camera("same")["state"] == "running"


def test_drawn_shapes_apply_at_once_and_merge_with_later_edits(site):
    write(site)
    text = site.file.read_text()
    site.start()
    wait_for(site.crossings)
    drawn = {"id": "<b>drawn", "points": [[0.4, 0], [0.4, 1]]}

    def put(**layout: object) -> tuple[int, bytes]:
        return site.request("api/layout", "PUT", layout, camera="a")[::2]

    assert put(tripwires=[LINE, drawn])[0] == 200
    wait_for(lambda: site.crossings(drawn["id"]))
    for mistake, cause in [
        ({"tripwires": [drawn | {"object-class": ["car"]}]}, b"no label"),
        ({"tripwires": [drawn | {"points": [[900, 900], [999, 900]]}]}, b"not in the picture"),
        ({"tripwires": [drawn, drawn]}, b"twice"),
        ({"prompts": ["dog"]}, b"has prompts"),
    ]:
        status, content = put(**mistake)
        assert status == 400
        assert cause in content
    assert site.camera("a")["starts"] == 1
    assert site.file.read_text() == text

    site.stop(kill=True)
    site.file.write_text(text.replace("0.5, 0.05", "0.6, 0.05"))
    site.start()
    door, kept = site.camera("a")["layout"]["tripwires"]
    assert (door["points"][0], kept) == ([0.6, 0.05], drawn)


def test_blur_applies_to_all_that_is_shown(site):
    save_matcher(site.folder / "matcher")
    write(site, "index: matcher")
    site.start()
    clear = recorded(site)
    sharp = stripes(site.request("api/picture", camera="a")[2])
    assert stripes(site.request(clear["snapshot"])[2]) > 0.6 * sharp > 500
    wait_for(lambda: site.get("api/state")["can_search"])
    (moment,) = site.get("api/search", q="red", limit=1)["moments"]
    assert site.request(moment["picture"])[0] == 200

    write(site, "index: matcher\nblur: red")
    assert site.request("api/reload", "POST", {})[0] == 200
    for old in (clear["snapshot"], clear["clip"], moment["picture"]):
        assert site.request(old)[0] == 403
    blurred = recorded(site)
    assert blurred["id"] > clear["id"]
    assert stripes(site.request(blurred["snapshot"])[2]) < sharp / 3
    assert stripes(site.request("api/picture", camera="a")[2]) < sharp / 3


def test_prompts_change_from_the_page(site):
    save_owl(site.folder / "owl")
    write(
        site, a="model: owl, detect: {prompts: [blue], threshold: 0.2}, publish: {file-path: out}"
    )
    site.start()
    site.wait_for_state("a")
    layout = site.camera("a")["layout"]
    status, _, content = site.request("api/layout", "PUT", {"prompts": ["x" * 30]}, camera="a")
    assert status == 400
    assert b"too long" in content
    assert site.request("api/layout", "PUT", layout | {"prompts": ["red"]}, camera="a")[0] == 200
    wait_for(lambda: '"roi_type":"red"' in (site.folder / "out").read_text())
    assert site.camera("a")["starts"] == 1


def test_old_events_and_recordings_are_deleted_but_not_totals(site):
    write(site, "keep-days: 2")
    site.start()
    recorded(site)
    total = wait_for(site.crossings)
    site.stop()
    recordings = site.folder / "clnn-data/recordings"
    old, foreign = recordings / "clnn-20200101-000000-000000-0000-clip.mp4", recordings / "a.mp4"
    old.touch()
    foreign.touch()
    with closing(sqlite3.connect(site.folder / "clnn-data/site.db")) as database, database:
        database.execute("UPDATE events SET id = id - 3 * 86400e6")
    site.start()
    wait_for(lambda: not site.events(to=time.time() - 86400))
    assert (old.exists(), foreign.exists()) == (False, True)
    assert site.crossings() >= total


def test_a_full_disk_is_shown_and_loses_nothing(site):
    mount = 'mkdir -p clnn-data && mount -t tmpfs -o size=8m none clnn-data && exec "$@"'
    wrapper = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh")
    if subprocess.run([*wrapper, "true"], cwd=site.folder, capture_output=True).returncode != 0:
        pytest.skip("this system lets no user mount a small disk")
    write(site)
    site.start(wrapper=wrapper)
    event = recorded(site)
    filler = Path(f"/proc/{site.process.pid}/cwd/clnn-data/filler")
    with filler.open("wb", buffering=0) as file:

        def fill() -> bool:
            file.write(bytes(8 << 20)) if os.fstatvfs(file.fileno()).f_bavail else None
            return b"clnn_events_waiting 0" not in site.request("metrics")[2]

        wait_for(fill)
    wait_for(lambda: "Recordings are being lost" in site.camera("a")["problem"])
    assert "is full" in site.get("api/state")["problems"][0]
    assert site.request("health")[0] == 503
    assert site.request("api/layout", "PUT", {}, camera="a")[0] == 400
    assert event in site.events()
    assert site.request(event["snapshot"])[0] == 200
    stored, freed_at = site.events()[0]["id"], time.time()
    filler.unlink()
    wait_for(lambda: site.events(to=freed_at)[0]["id"] > stored)
    wait_for(lambda: recorded(site)["id"] > freed_at * 1e6)
    assert site.camera("a")["starts"] == 1
    assert site.get("api/state")["problems"] == []


def test_other_sites_and_bad_requests_are_refused(site):
    write(site)
    site.start()
    layout = {"path": "api/layout", "method": "PUT", "body": {}, "camera": "a"}
    for status, request in [
        (403, {"path": "api/state", "headers": {"Host": "rebound.example"}}),
        (403, {"path": "api/picture", "headers": {"Sec-Fetch-Site": "cross-site"}}),
        (403, layout | {"headers": {"Origin": "http://127.0.0.1:1"}}),
        (415, layout | {"headers": {"Content-Type": "text/plain"}}),
        (413, layout | {"body": b" " * 300_000}),
        (400, layout | {"body": b"[" * 100_000}),
        (405, layout | {"method": "GET"}),
        (404, layout | {"camera": "../a"}),
        (404, {"path": "api/clip", "id": 1}),
        (400, {"path": "api/clip", "id": "../site.db"}),
        (404, {"path": "clnn-data/site.db"}),
    ]:
        assert site.request(**request)[0] == status, request
    assert site.request("../site.yaml")[0] in (400, 404)
    assert site.camera("a")["layout"]["tripwires"] == [LINE]
    assert "default-src 'self'" in site.request("")[1]["Content-Security-Policy"]


def test_another_address_needs_a_token(site):
    write(site)
    assert (
        "needs a token" in run_tool(site.folder, "serve", site.file, "--listen", "0.0.0.0:0").stderr
    )
    (site.folder / "token").write_text(TOKEN + "\n")
    write(site, "token: ${file:token}")
    site.start()
    paths = ("", "health", "metrics", "api/state", "api/picture", "api/../api/state")
    assert [site.request(path)[0] for path in paths[:5]] == [200, 200, 401, 401, 401]
    assert site.request(paths[5])[0] != 200
    assert site.request("api/state", headers={"Authorization": f"Bearer {TOKEN[:-1]}"})[0] == 401
    assert site.request("api/login", "POST", {"token": "wrong"})[0] == 401
    cookie = site.request("api/login", "POST", {"token": TOKEN})[1]["Set-Cookie"]
    assert TOKEN not in cookie
    for proof in ({"Cookie": cookie.split(";")[0]}, {"Authorization": f"Bearer {TOKEN}"}):
        assert site.request("api/state", headers=proof)[0] == 200


def test_tls(site):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=site -nodes"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out site.pem"
    subprocess.run(command.split(), cwd=site.folder, check=True, capture_output=True)
    write(site, "tls: {certificate: site.pem, key: key.pem}")
    site.start()
    handler = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=site.folder / "site.pem")
    )
    assert site.url.startswith("https://")
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), handler).open(
        site.url
    ) as page:
        assert b"<title>" in page.read()

"""clnn-cluster, on two Ray nodes of which one is killed, and on a cluster of its own."""

import json
import os
import shutil
import signal
import socket
import tempfile
import threading
from pathlib import Path
from unittest import mock

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from ray_rig import Command, Node, eventually, free_port
from samples import BLUE, GREEN, RED, moving_ball, read_lines, save_clip

import clnn
from clnn.cluster.connection import private_environment


@pytest.fixture(scope="module")
def head():
    """Commands join its cluster, as RAY_ADDRESS is set."""
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory() as home:
        environment = private_environment(Path(home)) | {
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_TMPDIR": home,
            "RAY_metrics_report_interval_ms": "1000",
            "RAY_health_check_period_ms": "500",
        }
        with mock.patch.dict(os.environ, environment):
            from ray.cluster_utils import Cluster

            node = Node(cluster := Cluster())
            os.environ["RAY_ADDRESS"] = cluster.address
            yield node
            node.kill()


@pytest.fixture
def second_node(head):
    node = Node(head.cluster)
    yield node
    node.kill()


@pytest.fixture
def command(tmp_path, model):
    def start(*arguments, **environment):
        return Command(tmp_path / "command.log", "--model", model, *arguments, **environment)

    return start


@pytest.fixture
def kafka():
    """The address of librdkafka's mock cluster, and a function that gives its messages by key."""
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    metadata = owner.list_topics("clnn", timeout=60)
    [address] = [f"{each.host}:{each.port}" for each in metadata.brokers.values()]
    reader = Consumer({"bootstrap.servers": address, "group.id": "test"})
    reader.assign([TopicPartition("clnn", each, 0) for each in metadata.topics["clnn"].partitions])
    messages = {}

    def receive():
        for message in reader.consume(1000, 0.1):
            messages.setdefault(message.key().decode(), []).append(json.loads(message.value()))
        return messages

    yield address, receive
    reader.close()


def results_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".job.json")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_files_survive_a_node_once_and_equal_to_one_process(tmp_path, model, second_node, command):
    videos, expected, output = tmp_path / "videos", tmp_path / "expected", tmp_path / "output"
    keys = ["a.mkv", "a.mp4", "north/a.mkv", "b ! c.mkv", "d.mkv", "e.mkv"]
    for number, key in enumerate(keys):
        save_clip(videos / key, 500 + number, [RED, GREEN, BLUE][number % 3])
        (result := expected / f"{key}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        clnn.Pipeline(
            clnn.video(videos / key),
            clnn.element("cldetect", model=model),
            "cltrack",
            clnn.element("clpublish", file_path=result, source=key, add_system_timestamp=False),
        ).run()
        assert any(line["objects"] for line in read_lines(result))

    with command(videos, "-o", output, "--streams", 2) as run:
        draft = run.until(lambda: second_node.freeze_while_writing(output / ".drafts"))
        interrupted = json.loads(draft.read_text().splitlines()[0])["source"]
        assert not (output / f"{interrupted}.jsonl").exists()
        second_node.kill()
        assert run.wait() == 0
        assert f"{interrupted} lost its worker" in run.output
    assert results_in(output) == results_in(expected)

    (output / "d.mkv.jsonl").unlink()
    untouched = {path: path.stat().st_ino for path in output.rglob("*.jsonl")}
    (videos / "broken.mp4").write_text("no video")
    with command(videos, "-o", output, "--workers", 1) as rerun:
        assert rerun.wait() == 1
        assert "broken.mp4 failed" in rerun.output
    assert results_in(output) == results_in(expected)
    assert untouched == {path: path.stat().st_ino for path in untouched}

    save_clip(videos / "e.mkv", 7)
    (videos / "broken.mp4").unlink()
    with command(videos, "-o", output, "--workers", 1) as after_a_change:
        assert after_a_change.wait() == 0
    assert len(read_lines(output / "e.mkv.jsonl")) == 7

    with command(videos, "-o", output, "--set", "threshold=0.9") as other:
        assert other.wait() == 1
        assert "differs in: --set" in other.output


def test_a_model_that_cannot_run_ends_the_command(tmp_path, head, command, clip):
    with command(clip.parent, "-o", tmp_path, "--set", "preset=none-such", "--workers", 1) as run:
        assert run.wait() == 1
        assert "clnn-cluster: A worker cannot start" in run.output
        assert "none-such" in run.output


@pytest.fixture
def cameras():
    """The URIs of two live streams."""
    ports = [free_port(socket.SOCK_DGRAM) for _ in range(2)]
    clients = ",".join(f"127.0.0.1:{port}" for port in ports)
    feed = clnn.Pipeline(
        moving_ball(settings="is-live=true"),
        "mpegtsmux alignment=7",
        clnn.element("multiudpsink", clients=clients, sync=False),
    )
    thread = threading.Thread(target=feed.run)
    thread.start()
    yield [f"udp://127.0.0.1:{port}" for port in ports]
    feed.end()
    thread.join()


def test_cameras_move_when_their_node_dies(tmp_path, head, second_node, command, cameras, kafka):
    address, receive = kafka
    listing = tmp_path / "cameras.txt"
    away = f"rtsp://viewer:s3cret@127.0.0.1:{free_port()}/live"
    listing.write_text(f"# Two answer.\nnorth {cameras[0]}\nsouth {cameras[1]}\naway {away}\n")

    def starts():
        return sum(line["frame"] == 0 for lines in receive().values() for line in lines)

    arguments = ["--cameras", listing, "--kafka", address, "--set", "inference-interval=2"]
    with command(*arguments, "--set", "batch-size=4", "--workers", 2) as run:
        run.until(lambda: starts() == 2)
        for name in ("batch_fill", "delay_seconds", "frames_per_second", "skipped_frames_total"):
            run.until(lambda name=name: second_node.metrics().get(name))
        metrics = run.until(second_node.metrics)
        assert 1 / 4 <= metrics["batch_fill"] <= 1
        assert metrics["streams"] in (1, 2)
        assert metrics["skipped_frames_total"] < metrics["frames_total"]

        second_node.kill()
        run.until(lambda: starts() == 3)
        run.until(lambda: head.metrics().get("streams") == 3)
        run.until(lambda: "No video from rtsp://127.0.0.1:" in run.output)
        run.process.send_signal(signal.SIGTERM)
        assert run.wait() == 0
        assert "s3cret" not in run.output
    assert {key: {line["source"] for line in lines} for key, lines in receive().items()} == {
        "north": {"north"},
        "south": {"south"},
    }


def test_with_no_cluster_it_starts_one_and_sends_files_to_kafka(tmp_path, clip, command, kafka):
    address, receive = kafka
    (videos := tmp_path / "videos").mkdir()
    shutil.copy(clip, videos / "a.mkv")
    with (
        tempfile.TemporaryDirectory() as scratch,
        command(
            videos,
            "-o",
            tmp_path / "output",
            "--kafka",
            address,
            RAY_ADDRESS="",
            RAY_TMPDIR=scratch,
        ) as run,
    ):
        assert run.wait() == 0
    lines = read_lines(tmp_path / "output/a.mkv.jsonl")
    assert len(lines) == 10
    eventually(lambda: len(receive().get("a.mkv", [])) >= len(lines))
    assert receive() == {"a.mkv": lines}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rtsp://viewer:s3cret@127.0.0.1:1/live", ":1: write a name and a URI"),
        ("a udp://127.0.0.1:1\na rtsp://viewer:s3cret@127.0.0.1:1/live", ":2: another camera"),
        ("a abc://viewer:s3cret@127.0.0.1:1", ":1: no installed plugin"),
        ("# None", "names no camera"),
    ],
    ids=["no name", "one name twice", "unknown scheme", "empty"],
)
def test_a_bad_list_of_cameras_is_refused(tmp_path, command, text, cause):
    (tmp_path / "cameras.txt").write_text(text)
    with command("--cameras", tmp_path / "cameras.txt", "-o", tmp_path / "output") as run:
        assert run.wait() == 1
        assert cause in run.output
        assert "s3cret" not in run.output


def test_an_address_in_the_wrong_place_is_not_shown(tmp_path, command):
    address = "rtsp://viewer:s3cret@127.0.0.1:1/live?key=s3cret"
    for arguments in (
        [address],
        ["--cameras", address],
        [tmp_path, address],
        [tmp_path, "--kafka", "viewer:s3cret@127.0.0.1:1"],
    ):
        with command(*arguments, "-o", tmp_path / "output") as run:
            assert run.wait() != 0
            assert "s3cret" not in run.output


def test_a_camera_that_failed_starts_again(tmp_path, head, command, cameras):
    (listing := tmp_path / "cameras.txt").write_text(f"gate {cameras[0]}")
    (output := tmp_path / "output").mkdir()
    (output / "gate").write_text("in the way of its folder")
    with command("--cameras", listing, "-o", output, "--workers", 1) as run:
        run.until(lambda: "gate failed" in run.output)
        (output / "gate").unlink()
        run.until(lambda: any(path.stat().st_size for path in output.glob("gate/*.jsonl")))
        run.process.send_signal(signal.SIGTERM)
        assert run.wait() == 1


def test_a_site_file_gives_each_camera_its_own_zones(tmp_path, head, model, cameras):
    zones = {name: {"id": name, "center": [0.5, 0.5], "radius": 0.2} for name in ("till", "door")}
    site = {
        "model": str(model),
        "record": False,
        "publish": {"file-path": "{camera}.jsonl"},
        "cameras": {
            "north": {"uri": cameras[0], "zones": [zones["till"]]},
            "south": {"uri": cameras[1], "zones": [zones["door"]]},
        },
    }
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    outputs = [tmp_path / "north.jsonl", tmp_path / "south.jsonl"]
    with Command(tmp_path / "log", tmp_path / "site.yaml", "--workers", 1) as run:
        run.until(lambda: all(path.exists() and path.stat().st_size for path in outputs))
        run.process.send_signal(signal.SIGTERM)
        assert run.wait() == 0
    assert [read_lines(path)[0]["zones"][0]["zone_id"] for path in outputs] == ["till", "door"]


def test_a_worker_is_confined_in_the_words_that_opencl_drivers_know():
    from clnn.cluster.connection import confinement

    hip = {"HIP_VISIBLE_DEVICES": "2"}
    assert confinement(["2"], hip) == {"GPU_DEVICE_ORDINAL": "2", "ZE_AFFINITY_MASK": "2"}
    assert confinement([], hip) == {}
    assert confinement([2], {"ROCR_VISIBLE_DEVICES": "2"}) == {}

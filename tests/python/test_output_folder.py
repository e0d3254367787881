"""Which videos clnn-cluster takes, and which of their results it trusts. Ray takes no part."""

import json
import os
import shutil
from dataclasses import replace
from hashlib import sha256

import onnx
import pytest

import clnn
from clnn.cluster.job import Job
from clnn.cluster.output_folder import OutputFolder
from clnn.cluster.videos import Videos


def write(path, text="video"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_every_file_is_taken_or_named(tmp_path, caplog):
    folder = tmp_path / ".videos"
    for name in ("a/door.MP4", "a/._door.MP4", ".Trash/old.mp4", "b.mxf", "notes.txt", "out/c.ts"):
        write(folder / name)
    write(tmp_path / "disk/d.mkv")
    (folder / "linked").symlink_to("../disk")
    (tmp_path / "disk/back").symlink_to(folder)
    (folder / "unmounted").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.mp4")
    videos = Videos(folder, folder / "out")
    assert [file.key for file in videos.files] == ["a/door.MP4", "b.mxf", "linked/d.mkv"]
    assert [message.split()[0] for message in caplog.messages] == [
        *(".Trash", "a/._door.MP4", "linked/back", "notes.txt", "out", "pipe.mp4", "unmounted")
    ]
    assert videos.unreadable == 1


class Site:
    def __init__(self, folder, model):
        self.videos, self.output = folder / "videos", folder / "output"
        for name in ("a.mp4", "north/b.mp4"):
            write(self.videos / name)
        self.zones, self.labels = write(folder / "the door.json"), write(folder / "labels.txt")
        self.job = Job(
            model=shutil.copy(model, folder / "model.onnx"),
            detector_properties={"labels-file": str(self.labels)},
            later_stages=f'cltrack ! clzones config="{self.zones}"',
            publisher_properties={},
            output=self.output,
            kafka=None,
        )

    def run(self):
        """Returns the keys of the videos that it had to do."""
        videos, output = Videos(self.videos, self.output), OutputFolder(self.output)
        output.claim(self.job, videos)
        unfinished = [file for file in videos.files if not output.result(file).exists()]
        for file in unfinished:
            write(output.result(file), file.path.read_text())
        return [file.key for file in unfinished]

    def run_as_version_1(self):
        settings = {
            "videos": str(self.videos),
            "model": sha256(self.job.model.read_bytes()).hexdigest(),
            "--set": self.job.detector_properties,
            "--then": self.job.later_stages,
            "--publish": {},
            "--topic": None,
        }
        digests = {k: sha256(json.dumps(v).encode()).hexdigest()[:32] for k, v in settings.items()}
        write(self.output / ".job.json", json.dumps(digests))
        for name in ("a.mp4", "north/b.mp4"):
            write(self.output / f"{name}.jsonl")


@pytest.fixture
def site(tmp_path, model):
    return Site(tmp_path, model)


def test_a_changed_video_is_done_again_and_its_old_result_is_kept(site):
    assert site.run() == ["a.mp4", "north/b.mp4"]
    assert site.run() == []
    before = (video := site.videos / "a.mp4").stat()
    write(video, "other")
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert site.run() == ["a.mp4"]
    assert (site.output / "a.mp4.jsonl.1").read_text() == "video"
    assert site.run() == []


@pytest.mark.parametrize("name", ["the door.json", "labels.txt", "model.modelinfo", "weights.bin"])
def test_a_changed_file_of_the_job_is_refused(tmp_path, site, name):
    onnx.save(
        onnx.load(site.job.model),
        site.job.model,
        save_as_external_data=True,
        location="weights.bin",
        size_threshold=0,
    )
    site.run()
    write(tmp_path / name, "changed")
    with pytest.raises(clnn.Error, match=f"differs in: .*{name}"):
        site.run()


def test_a_folder_of_version_1_keeps_its_results(site):
    site.run_as_version_1()
    assert site.run() == []
    assert json.loads((site.output / ".job.json").read_text())["version"] == 2
    write(site.videos / "a.mp4", "longer video")
    assert site.run() == ["a.mp4"]


@pytest.mark.parametrize(
    ("name", "stale"), [("videos/a.mp4", ["a.mp4"]), ("labels.txt", ["a.mp4", "north/b.mp4"])]
)
def test_a_result_of_version_1_that_is_older_than_an_input_is_done_again(
    tmp_path, site, name, stale
):
    site.run_as_version_1()
    later = (site.output / "a.mp4.jsonl").stat().st_mtime + 60
    os.utime(tmp_path / name, (later, later))
    assert site.run() == stale


def test_a_folder_of_version_1_from_another_job_is_refused(site):
    site.run_as_version_1()
    site.job = replace(site.job, later_stages="cltrack")
    with pytest.raises(clnn.Error, match="differs in: --then"):
        site.run()


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "damaged"), ("7", "damaged"), ('{"version":3}', "later clnn-cluster")]
)
def test_a_record_that_cannot_be_read_is_refused_until_it_is_deleted(site, text, cause):
    site.run()
    write(record := site.output / ".job.json", text)
    with pytest.raises(clnn.Error, match=cause):
        site.run()
    record.unlink()
    assert site.run() == ["a.mp4", "north/b.mp4"]

import sys
from pathlib import Path

import pytest
from samples import save_clip, save_detector
from site_rig import Site, save_follower, save_walk


@pytest.fixture(scope="session")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return save_detector(tmp_path_factory.mktemp("model") / 'a "tiny" ! model.onnx')


@pytest.fixture(scope="session")
def clip(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Ten frames."""
    return save_clip(tmp_path_factory.mktemp("clip") / "it's ! a clip.mkv", frames=10)


@pytest.fixture
def site(tmp_path: Path):
    """A folder with m.onnx, which follows the figure in walk.mp4."""
    save_follower(tmp_path / "m.onnx")
    save_walk(tmp_path / "walk.mp4")
    running = Site(tmp_path)
    yield running
    if running.process:
        running.stop(kill=True)
    log = running.log.read_text() if running.log.exists() else ""
    print(log, file=sys.stderr)
    assert "CRITICAL" not in log

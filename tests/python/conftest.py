from pathlib import Path

import pytest
from samples import save_clip, save_detector


@pytest.fixture(scope="session")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return save_detector(tmp_path_factory.mktemp("model") / 'a "tiny" ! model.onnx')


@pytest.fixture(scope="session")
def clip(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Ten frames."""
    return save_clip(tmp_path_factory.mktemp("clip") / "it's ! a clip.mkv", frames=10)

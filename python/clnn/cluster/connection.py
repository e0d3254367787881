"""Joins a Ray cluster, or starts one that stays within this machine."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from clnn._engine import opencl_gpus


def private_environment(home: Path) -> dict[str, str]:
    """For Ray's processes, so that they listen on loopback and contact nobody."""
    # Without this file Ray asks the clouds' metadata services where it runs, even with its usage
    # statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite the name, this keeps a node on loopback on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Other users of this machine could otherwise run code through it.
        "RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token"),
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(),
    }


@contextmanager
def connected(address: str | None, metrics_port: int | None) -> Iterator[None]:
    """Ray reads its settings when it is imported, so nothing may import it before this."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with tempfile.TemporaryDirectory(prefix="clnn-ray-") as home:
        options: dict[str, object] = {}
        if address is None:
            options = {
                "include_dashboard": False,
                "runtime_env": {"env_vars": {"HOME": str(Path.home())}},
                "_metrics_export_port": metrics_port,
            }
            # Ray finds Intel's GPUs only through a package that few have.
            gpus = opencl_gpus()
            if gpus and all("Intel" in name for name in gpus):
                options["num_gpus"] = len(gpus)
            os.environ |= private_environment(Path(home))
        import ray

        ray.init(address or "local", logging_level=logging.ERROR, **options)
        try:
            yield
        finally:
            ray.shutdown()


def confinement(gpus: Sequence[object], environment: Mapping[str, str]) -> dict[str, str]:
    """What hides all other GPUs from OpenCL. Of Ray's own variables, NVIDIA's alone does."""
    if not gpus or "ROCR_VISIBLE_DEVICES" in environment:  # That one has renumbered AMD's.
        return {}
    numbers = ",".join(map(str, gpus))
    return {"GPU_DEVICE_ORDINAL": numbers, "ZE_AFFINITY_MASK": numbers}


def count_devices(use_gpus: bool) -> tuple[int, dict[str, float]]:
    """The cluster's GPUs, or else its nodes' CPUs; and what a worker reserves to hold one."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if use_gpus and (gpus := int(sum(node.get("GPU", 0) for node in nodes))):
        return gpus, {"num_gpus": 1, "num_cpus": 0}
    cores = [node["CPU"] for node in nodes if node.get("CPU")]
    return len(cores), {"num_cpus": min(cores, default=1)}

"""Bringing the manifest of an earlier release up to date. The store and the corrections open unchanged."""

from pathlib import Path
from typing import Any

from fishcount.video.deployments import group_videos

_FOR_ALL_DEPLOYMENTS = ("snapshot_s", "ignore", "line", "species")
_NETWORK_DEFAULTS_OF_1 = {"pixels": 960 * 544, "lowest_score": 0.22}


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    return _from_1(content) if content["version"] == 1 and "deployments" in content else content


def _from_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept what its settings did to each deployment, but neither the settings nor the inputs."""
    records = [record | {"sampling": record["design"]} for record in content["deployments"]]
    videos = [video["path"] for record in records for video in record["videos"] if video["stat"]]
    settings = content["settings"] | {"inputs": videos, "model": content["model"], "is_taught": content["taught"]}
    if settings["detector"] == "network":
        given = settings["parameters"].items()
        settings["parameters"] = {name: value for name, value in given if _NETWORK_DEFAULTS_OF_1.get(name) != value}
    for name in _FOR_ALL_DEPLOYMENTS:
        values = [record["sampling"][name] for record in records]
        if values and values.count(values[0]) == len(values):
            settings[name] = values[0]

    deployments = []
    for record in records:
        own = {name: value for name, value in record["sampling"].items() if name not in settings}
        paths = [video["path"] for video in record["videos"]]
        deployments.append({"name": record["name"], "videos": paths, "sampling": own, "columns": record["columns"]})
    has_table = any(
        one["columns"] or any(value is not None for value in one["sampling"].values()) for one in deployments
    )
    grouping = [(one["name"], one["videos"]) for one in deployments]
    for by_folder in () if has_table else (False, True):
        if grouping == [(one.name, one.videos) for one in group_videos(list(map(Path, videos)), by_folder)]:
            settings["by_folder"] = by_folder
            break
    else:
        settings["fixed"] = deployments
    return content | {"settings": settings, "deployments": records}

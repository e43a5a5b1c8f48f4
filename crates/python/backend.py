"""The build backend: maturin's, with the `planish` command in the wheel.

The command is the native program. A script that called the extension would start Python first, which
takes longer than most compilations do.
"""

import json
import shutil
import subprocess
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]


def build_command(maturin_arguments: list[str]) -> str:
    """Builds the command with the profile and for the target that maturin is given, and returns its path."""
    words = [word for argument in maturin_arguments for word in argument.split("=", 1)]
    given = {flag: value for flag, value in pairwise(words) if flag in ("--profile", "--target")}
    flags = [f"{flag}={value}" for flag, value in {"--profile": "release", **given}.items()]
    cargo = ["cargo", "build", "--package=planish", "--message-format=json-render-diagnostics", *flags]
    messages = subprocess.run(cargo, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return str(next(filter(None, (json.loads(message).get("executable") for message in messages))))


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    # maturin puts this folder into the wheel.
    scripts = Path("planish.data/scripts")
    scripts.mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(build_command(maturin.get_maturin_pep517_args(config_settings)), scripts)
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
    finally:
        shutil.rmtree(scripts.parent)

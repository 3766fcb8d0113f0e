"""New environments that hold one distribution and only the dependencies named, with no index."""

import subprocess
import sys
import sysconfig
from importlib import metadata

from packaging.requirements import Requirement

_PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
_OFFLINE = ["--no-deps", "--no-index"]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_wheel(source, folder):
    call(*_PIP, "wheel", *_OFFLINE, "--no-build-isolation", "--wheel-dir", folder, source)
    [wheel] = folder.glob("*.whl")
    return wheel


def install(source, venv, dependencies):
    """The dependencies are linked in from this environment."""
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    wheel = source if source.suffix == ".whl" else build_wheel(source, venv / "wheels")
    call(*_PIP, "--python", venv / "bin/python", "install", *_OFFLINE, wheel)
    packages = venv / sysconfig.get_path("purelib", vars={"base": venv})
    found = {
        file.parts[0]: distribution.locate_file(file.parts[0])
        for distribution in map(metadata.distribution, dependencies)
        for file in distribution.files
    }
    for name in found.keys() - {"..", "__pycache__"}:
        (packages / name).symlink_to(found[name])


def names_in(requirements):
    """Those that apply here without extras."""
    parsed = map(Requirement, requirements)
    return {one.name for one in parsed if not one.marker or one.marker.evaluate({"extra": ""})}


def with_their_own(names):
    found = set(names)
    for name in names:
        found |= with_their_own(names_in(metadata.requires(name) or ()))
    return found

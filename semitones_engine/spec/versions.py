"""The versions that a result depends on."""

from importlib.metadata import version

PACKAGE = "semitones-service"
VERSIONS = {name: version(name) for name in (PACKAGE, "numpy", "scipy", "numba")}

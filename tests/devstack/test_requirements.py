import tomllib
from itertools import chain

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.devstack.running import ROOT


def test_the_pins_cover_every_range_in_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ranges = map(Requirement, chain(project["dependencies"], *project["optional-dependencies"].values()))
    pins = [line.split(" ;")[0].split("==") for line in (ROOT / "requirements.txt").read_text().splitlines()]
    unmet = []
    for wanted in ranges:
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        if not versions or not all(version in wanted.specifier for version in versions):
            unmet.append(str(wanted))
    assert not unmet, "Regenerate requirements.txt with the command in docs/development.md."

"""How the page's source hangs together."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from semitones_service import web

STATIC = Path(web.__file__).with_name("static")


def imports_of(module):
    named = re.findall(r'(?:from |import\(?) ?"(\.[^"]+)"', module.read_text())
    return {(module.parent / name).resolve() for name in named}


def test_modules_import_each_other_without_a_cycle_and_all_are_used():
    own = [module for module in STATIC.rglob("*.js") if "vendor" not in module.parts]
    graph = {module.resolve(): imports_of(module) for module in own}
    TopologicalSorter(graph).prepare()  # raises at a cycle
    assert {module.name for module in graph.keys() - set().union(*graph.values())} == {"main.js"}

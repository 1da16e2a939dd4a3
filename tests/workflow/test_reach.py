"""Which edits change a script's digest, in a toy package."""

import pytest

from evpupil.workflow import reach
from evpupil.workflow.fingerprints import code_digest

SCRIPT = "from evpupil import work\nfrom evpupil.registry import find\nwork(find('a'))\n"
FILES = {
    "__init__": "if TYPE_CHECKING:\n    from evpupil.core import work as work\n",
    "core": '''"""About."""
import numpy as np
import plugin
from evpupil import shapes
from evpupil.hooks import HOOKS
from evpupil.shapes import Hint, first as chosen
GAIN, OFFSET = 2, 3
UNUSED = 4
TABLE = {"x": 5}
TABLE["y"] = 6
def work(value: Hint) -> int:
    """Why."""
    from evpupil.late import LATE
    return np.sum(GAIN * shapes.Box().area(LATE) + chosen() + shapes.second(), TABLE, HOOKS)  # How.
def idle():
    return UNUSED
''',
    "shapes": """
class Hint:
    size = 7
class Box:
    side: int = 8
    def area(self, scale):
        return self.side * _inner(scale)
def _inner(scale):
    return scale + 9
def first():
    return 10
def second():
    return first()
@compiled(nogil=True)
def third():
    return 11
""",
    "hooks": "HOOKS = []\n@HOOKS.append\ndef hook():\n    return 12\n",
    "late": "LATE = 13\nOTHER = 14\n",
    "registry": """
from importlib import import_module
from evpupil import eager
NAMED = {"a": "evpupil.named", "b": "near.read"}
LISTED = (eager,)
def find(name):
    return import_module(NAMED[name]), LISTED
""",
    "named": "from evpupil.guess import load\nVALUE = 15\n",
    "near": "def read():\n    return 16\ndef write():\n    return 17\n",
    "eager": "VALUE = 18\n",
    "guess/__init__": "import importlib\ndef load(name):\n    importlib.import_module(name)\n",
    "guess/any": "VALUE = 19\n",
    "apart": "VALUE = 20\n",
}


@pytest.fixture
def digest(tmp_path, monkeypatch):
    """The script's digest, with one piece of text replaced wherever it stands."""
    monkeypatch.setattr(reach, "PACKAGE", tmp_path / "evpupil")

    def edited(old="", new="", *without):
        assert any(old in text for text in [SCRIPT, *FILES.values()])
        files = {f"evpupil/{name}.py": text for name, text in FILES.items()} | {"run.py": SCRIPT}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old, new))
        reach._module.cache_clear()
        return code_digest.__wrapped__(tmp_path / "run.py", *without)

    yield edited
    reach._module.cache_clear()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("find('a')", "find('b')"),
        ("= 2, 3", "= 2.0, 3"),
        ("GAIN *", "GAIN +"),
        ('"x": 5', '"z": 5'),
        ("] = 6", "] = 0"),
        ("numpy as", "cupy as"),
        ("import plugin\n", ""),
        ("first as", "second as"),
        ("side: int", "side: float"),
        *((f" {number}\n", " 0\n") for number in (8, 9, 10, 12, 13, 15, 16, 18, 19)),
    ],
)
def test_an_edit_that_can_change_the_result_changes_the_digest(digest, old, new):
    assert digest(old, new) != digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("About.", "Loads a plugin. Not by import_module."),
        ('    """Why."""\n', ""),
        ("# How.", "\n\n"),
        ("find('a')", '\n    find("a"),\n'),
        ("value: Hint) -> int", "value)"),
        ("def idle", "import os\nos_name = os.name\ndef idle"),
        *((f" {number}\n", " 0\n") for number in (4, 7, 11, 14, 17, 20)),
    ],
)
def test_any_other_edit_does_not(digest, old, new):
    assert digest(old, new) == digest()


def test_loading_a_library_by_name_reaches_nothing_of_ours(digest, monkeypatch):
    loader = FILES["guess/__init__"].replace("module(name)", 'module("zlib")')
    monkeypatch.setitem(FILES, "guess/__init__", loader)
    assert digest(" 19\n", " 0\n") == digest()


def test_a_job_can_leave_out_a_registrys_entries(digest):
    without = ("evpupil.named", "evpupil.eager", "evpupil.apart")
    before = digest("", "", *without)
    for edit in [(" 15\n", " 0\n"), (" 18\n", " 0\n"), ('{"a"', '{"c": "evpupil.apart", "a"')]:
        assert digest(*edit, *without) == before
    assert digest(" 16\n", " 0\n", *without) != before


def test_the_digest_is_the_same_on_every_python(digest):
    """If it were not, an upgrade of Python would retrain everything."""
    assert digest() == "1ac7684f9544a668"

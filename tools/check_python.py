"""Ends an installation under another Python with what to do, where pip would only refuse."""

import sys
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDED = (Path(__file__).parents[1] / ".python-version").read_text().strip()


class CheckPython(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if not sys.version.startswith(f"{NEEDED}."):
            sys.exit(
                f"\nevpupil needs Python {NEEDED}, and this is {sys.version.split()[0]}. "
                "(For 3.15, onnxruntime and h5py have no wheels yet.)\n"
                f"In a clone, this finds or downloads {NEEDED} and installs evpupil with it:\n\n"
                "    make install && source .venv/bin/activate\n\n"
                f"Or make an environment with Python {NEEDED} yourself, and use its pip:\n\n"
                f"    python{NEEDED} -m venv .venv && source .venv/bin/activate\n"
            )

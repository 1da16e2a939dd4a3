"""Every dataset, in the order in which reports list them. To add one, add its module here."""

from evpupil.datasets import angelopoulos, e_track, ev_eye, ini30, plain, three_et

_MODULES = (ev_eye, e_track, angelopoulos, three_et, ini30, plain)
DATASETS = {module.DATASET.name: module.DATASET for module in _MODULES}
MODULES = {module.DATASET.name: module.__name__ for module in _MODULES}

"""Events in HDF5, MATLAB 7.3 included: records, a group of columns, or a plain table."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.columns import names_events, normalise
from evpupil.io.events.source import (
    BLOCK_EVENTS,
    TRIGGER,
    Block,
    Faults,
    Options,
    Source,
    choose_camera,
    is_column,
)
from evpupil.io.events.stated import MAX_VALUE_ITEMS, Stated, StatedLayout, stated_size, value_of

THREE_ET_RECORD = np.dtype([(name, "<u8") for name in "txyp"])
THREE_ET_SIZE = (640, 480)

_ECF_FILTER = 36559
_MILLISECOND_INDEXES = ("ms_to_idx", "ms_map_idx")
"""DSEC's and M3ED's. A file that has one counts microseconds."""

type Node = h5py.Group | h5py.Dataset


def open_hdf5(path: Path, options: Options, faults: Faults) -> Source:
    """Size, unit and offset may be stated on the events, beside them, or in any group above."""
    file = _open(path)
    node, camera = _find_events(file, options)
    names = _column_names(node)
    stated = _stated(node, names or [])
    name, size, unit = "HDF5", _size(node, stated), None
    if node.name == "/CD/events":
        name, unit = "Metavision HDF5", "us"
    elif any(key in group for key in _MILLISECOND_INDEXES for group in _groups(node)):
        unit = "us"
    elif not size and node.name == "/events" and getattr(node, "dtype", None) == THREE_ET_RECORD:
        name, size, unit = "3ET+ HDF5", options.size or THREE_ET_SIZE, "us"
    layout = StatedLayout(names, len(names) if names else min(node.shape), options, stated, unit)
    keys = [names[i] if names else i for i in layout.positions]
    datasets = [node[key] for key in keys] if isinstance(node, h5py.Group) else [node]
    for dataset in datasets:
        _load_filters(dataset)
    _check_written(datasets[0])
    camera = camera or str(value_of(stated.get("serial_number", ""))) or None
    count = max(max(dataset.shape) for dataset in datasets)
    blocks = layout.decode(_blocks(datasets, keys, count))
    return Source(name, size, blocks, count, camera=camera, triggers=_triggers(file))


def _open(path: Path) -> h5py.File:
    if path.suffix.lower() == ".mat" and not h5py.is_hdf5(path):
        raise InputError("is not a MATLAB 7.3 file; in MATLAB, save it again with '-v7.3'")
    try:
        return h5py.File(path, "r", rdcc_nbytes=2**25)
    except OSError as error:
        if "truncated" in str(error):
            raise InputError("is cut off, and HDF5 cannot be read in part") from None
        raise


def _find_events(file: h5py.File, options: Options) -> tuple[Node, str | None]:
    """The chosen events, and their name if there were others to choose from."""
    nodes = [file]
    file.visititems(lambda _, node: nodes.append(node))
    found = {node.name: node for node in nodes if _holds_events(node, options)}
    if not found:
        raise InputError(f"has no events with time, x, y and polarity in {', '.join(file) or '/'}")
    # Beside named columns, a table that happens to be four wide is poses or calibration.
    named = {key: node for key, node in found.items() if _column_names(node)}
    if named and options.camera not in found:
        found = named
    key = choose_camera(found, options.camera)
    return found[key], key.strip("/") if len(found) > 1 else None


def _column_names(node: Node) -> list[str] | None:
    if isinstance(node, h5py.Group):
        return [name for name, child in node.items() if is_column(getattr(child, "shape", None))]
    return list(node.dtype.names) if node.dtype.names else None


def _holds_events(node: Node, options: Options) -> bool:
    width = len(options.columns) if options.columns else 4
    names = _column_names(node)
    if names is None:
        shape = getattr(node, "shape", None) or ()
        return len(shape) == 2 and min(shape) == width < max(shape)
    return len(names) == width if options.columns else names_events(names)


def _groups(node: Node) -> list[h5py.Group]:
    """The groups that hold the events, outermost first."""
    above = [] if node.name == "/" else _groups(node.parent)
    return [*above, node] if isinstance(node, h5py.Group) else above


def _stated(node: Node, names: list[str]) -> Stated:
    """Attributes and tiny datasets. Those nearest to the events' times take precedence."""
    found: dict[str, Any] = {}
    for group in _groups(node):
        tiny = (
            (key, child)
            for key, child in group.items()
            if isinstance(child, h5py.Dataset) and 0 < (child.size or 0) <= MAX_VALUE_ITEMS
        )
        for key, child in tiny:
            _load_filters(child)
            found[key] = child[()]
        found |= group.attrs
    times = [node[name] for name in names if name[0] in "tT" and isinstance(node, h5py.Group)]
    for holder in [node, *times]:
        found |= holder.attrs
    return {normalise(key): value for key, value in found.items() if np.size(value)}


def _size(node: Node, stated: Stated) -> tuple[int, int] | None:
    """M3ED has each camera's width and height in `calib/resolution`."""
    resolution = _groups(node)[-1].get("calib/resolution")
    if resolution is not None and resolution.shape == (2,):
        return int(resolution[0]), int(resolution[1])
    return stated_size(stated)


def _load_filters(dataset: h5py.Dataset) -> None:
    """Make sure that a dataset's compression can be undone."""
    properties = dataset.id.get_create_plist()
    for number in (properties.get_filter(i)[0] for i in range(properties.get_nfilters())):
        if number >= h5py.h5z.FILTER_RESERVED:
            import_module("hdf5plugin")  # Which registers Blosc, Zstandard, LZ4 and others.
        if h5py.h5z.filter_avail(number):
            continue
        if number == _ECF_FILTER:
            raise InputError(
                "is compressed with Prophesee's ECF; use the camera's .raw, convert this with "
                "metavision_file_to_dat, or set HDF5_PLUGIN_PATH to Metavision's plug-in"
            )
        raise InputError(f"needs HDF5's filter {number}; set HDF5_PLUGIN_PATH to its plug-in")


def _check_written(dataset: h5py.Dataset) -> None:
    """HDF5 lets a tiny file declare any length, and gives zeros for what was never written."""
    if dataset.chunks:
        stored = dataset.id.get_num_chunks() * int(np.prod(dataset.chunks))
    else:
        stored = dataset.size * (dataset.is_virtual or dataset.id.get_storage_size() > 0)
    if stored < dataset.size:
        raise InputError(
            f"declares {max(dataset.shape):,} events, but only {stored / dataset.size:.0%} of "
            "them were ever written"
        )


def _triggers(file: h5py.File) -> list[NDArray]:
    """Metavision's."""
    dataset = file.get("EXT_TRIGGER/events")
    if dataset is None or not {"t", "id", "p"} <= set(dataset.dtype.names or ()):
        return []
    _load_filters(dataset)
    _check_written(dataset)
    return [dataset[:][["t", "id", "p"]].astype(TRIGGER)]


def _blocks(datasets: list[h5py.Dataset], keys: list[Any], count: int) -> Iterator[Block]:
    with datasets[0].file:
        for start in range(0, count, BLOCK_EVENTS):
            parts = [_rows(dataset, slice(start, start + BLOCK_EVENTS)) for dataset in datasets]
            if len(parts) > 1:
                yield [part.ravel() for part in parts]
            else:
                yield [parts[0].T[key].ravel() for key in keys]


def _rows(dataset: h5py.Dataset, rows: slice) -> NDArray:
    """Events run along the longer side: MATLAB stores its arrays transposed."""
    return dataset[:, rows].T if dataset.shape[0] < dataset.shape[-1] else dataset[rows]

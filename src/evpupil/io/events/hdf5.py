"""Events in HDF5: 3ET+'s records, a group with one dataset per column, or a plain table."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from evpupil.errors import InputError
from evpupil.io.columns import Layout, names_events
from evpupil.io.events.source import BLOCK_EVENTS, Block, Faults, Options, Source, choose_camera

THREE_ET_RECORD = np.dtype([(name, "<u8") for name in "txyp"])
THREE_ET_SIZE = (640, 480)


def open_hdf5(path: Path, options: Options, faults: Faults) -> Source:
    """The size is in `width` and `height` attributes, on the events or any group above them."""
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        if "truncated" in str(error):
            raise InputError("is cut off, and HDF5 cannot be read in part") from None
        raise
    nodes = [file]
    file.visititems(lambda _, node: nodes.append(node))
    found = {node.name: node for node in nodes if _holds_events(node, options)}
    if not found:
        raise InputError(f"has no events with time, x, y and polarity in {', '.join(file) or '/'}")
    node = found[choose_camera(found, options.camera)]
    names = _column_names(node)
    layout = Layout(names, len(names) if names else node.shape[1], options)
    blocks = layout.decode(_blocks(node, [names[i] if names else i for i in layout.positions]))
    size = _stated_size(node)
    count = len(node) if isinstance(node, h5py.Dataset) else None
    if size is None and node.name == "/events" and getattr(node, "dtype", None) == THREE_ET_RECORD:
        return Source("3ET+ HDF5", options.size or THREE_ET_SIZE, blocks, count)
    return Source("HDF5", size, blocks, count, camera=node.name if len(found) > 1 else None)


def _column_names(node: h5py.HLObject) -> list[str] | None:
    if isinstance(node, h5py.Group):
        return [name for name, child in node.items() if getattr(child, "ndim", 0) == 1]
    return list(node.dtype.names) if node.dtype.names else None


def _holds_events(node: h5py.HLObject, options: Options) -> bool:
    width = len(options.columns) if options.columns else 4
    names = _column_names(node)
    if names is None:
        return isinstance(node, h5py.Dataset) and node.ndim == 2 and node.shape[1] == width
    return len(names) == width if options.columns else names_events(names)


def _stated_size(node: h5py.HLObject) -> tuple[int, int] | None:
    if "width" in node.attrs and "height" in node.attrs:
        width, height = (int(np.ravel(node.attrs[key])[0]) for key in ("width", "height"))
        return width, height
    return None if node.name == "/" else _stated_size(node.parent)


def _blocks(node: h5py.HLObject, keys: list[str | int]) -> Iterator[Block]:
    with node.file:
        datasets = [node[key] for key in keys] if isinstance(node, h5py.Group) else [node]
        for start in range(0, max(map(len, datasets)), BLOCK_EVENTS):
            parts = [dataset[start : start + BLOCK_EVENTS] for dataset in datasets]
            yield parts if len(parts) > 1 else [parts[0].T[key] for key in keys]

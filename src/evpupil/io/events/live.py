"""Live events from a DV network stream or an iniVation camera, through dv-processing."""

import queue
import socket
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import dv_processing as dv
import numpy as np
from numpy.typing import NDArray

from evpupil.errors import InputError
from evpupil.io.events.aedat4 import EDGES
from evpupil.io.events.source import BLOCK_EVENTS, TRIGGER, Block, Faults, Options, Source

MAX_BACKLOG_EVENTS = 20_000_000
"""Events that may wait for a slow tracker: 320 MB, or seven minutes of a near-eye DAVIS346."""

_POLL_S = 0.0005


def open_live(address: str, options: Options, faults: Faults) -> Source:
    """Connect to `tcp://HOST:PORT`, or open `usb://` or `usb://SERIAL`."""
    device = _connect(address)
    if not device.isEventStreamAvailable():
        raise InputError("sends no events; in DV, connect the server to the camera's events")
    receiver = _Receiver(device)
    camera, size = device.getCameraName(), device.getEventResolution()
    return Source(
        f"live from {camera}",
        size,
        receiver.blocks(),
        None,
        receiver.stop,
        camera,
        receiver.triggers,
    )


def _connect(address: str) -> Any:
    url = urlsplit(address)
    if url.scheme == "tcp" and not (url.hostname and url.port):
        raise InputError("needs a host and a port, as in tcp://127.0.0.1:7777")
    try:
        if url.scheme == "tcp":
            return dv.io.NetworkReader(socket.gethostbyname(url.hostname or ""), url.port)
        return dv.io.camera.open(url.netloc) if url.netloc else dv.io.camera.open()
    except IndexError:  # dv-processing takes the first of an empty list.
        raise InputError("no iniVation camera is connected") from None
    except (OSError, RuntimeError) as error:
        # dv-processing follows the reason with a place in its source and a stack trace.
        reason = str(error).partition(" [system")[0].strip().partition("\n")[0]
        raise InputError(f"cannot be opened ({reason})") from None


class _Receiver:
    """Takes packets on a thread of its own, from the moment of connecting.

    When a connection drops, dv-processing discards whatever it still holds, so packets must not
    wait there while the tracker starts or works.
    """

    def __init__(self, device: Any) -> None:
        self._packets: queue.SimpleQueue[NDArray | Exception | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._received = self._taken = 0
        self.triggers: list[NDArray] = []
        threading.Thread(target=self._receive, args=[device], daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def blocks(self) -> Iterator[Block]:
        """All that has arrived, each time, so that a backlog is cleared in few steps."""
        try:
            while isinstance(item := self._packets.get(), np.ndarray):
                parts, count = [item], len(item)
                # The last item in the queue may be the end, which the outer loop must see.
                while self._packets.qsize() > 1 and count < BLOCK_EVENTS:
                    parts.append(np.asarray(self._packets.get()))
                    count += len(parts[-1])
                self._taken += count
                names = ("timestamp", "x", "y", "polarity")
                yield [np.concatenate([part[name] for part in parts]) for name in names]
            if item is not None:
                raise item
        finally:
            self.stop()

    def _receive(self, device: Any) -> None:
        try:
            has_triggers = device.isTriggerStreamAvailable()
            while not self._stopping.is_set():
                if has_triggers and (found := device.getNextTriggerBatch()):
                    kinds = [(each.timestamp, each.type.value) for each in found]
                    if edges := [(t_us, *EDGES[kind]) for t_us, kind in kinds if kind in EDGES]:
                        self.triggers.append(np.array(edges, TRIGGER))
                if (batch := device.getNextEventBatch()) is not None:
                    self._packets.put(batch.numpy().copy())
                    self._received += len(batch)
                elif device.isRunning():
                    self._stopping.wait(_POLL_S)
                else:
                    break
                if self._received - self._taken > MAX_BACKLOG_EVENTS:
                    raise InputError("sends events faster than they are being used")
        except Exception as error:  # Raised again on the thread that reads.
            self._packets.put(error)
        else:
            self._packets.put(None)

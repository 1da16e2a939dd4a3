"""Each reader and command, on a small file and on one of 100 million events.

    python benchmarks/commands.py [EVENTS ...]

Every figure is of a fresh process, start-up included: CPU time, and peak memory as Linux gives it.
The files repeat a simulated recording. One exists at a time; the largest takes 3 GB.
"""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

from timing import duration, report

# isort: split
import dv_processing as dv
import h5py
import numpy as np

from evpupil import Events
from evpupil.io import write_events
from evpupil.io.events.aerdat import write_aerdat
from evpupil.io.events.text import write_events_txt
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject

SIZES = (200_000, 100_000_000)
MAX_TRACK_MB = 500
EPOCH_US = 1_657_711_084_000_000
SECONDS = 10

MEASURE = """
import atexit, re, sys, time
peak = lambda: re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak()))
"""
COMMAND = "from evpupil.cli import main; main()"
READ = """
from evpupil import stream_events
assert sum(map(len, stream_events(sys.argv[1], (346, 260)))) == int(sys.argv[2])
"""
PANDAS = """
import pandas as pd
chunks = pd.read_csv(sys.argv[1], sep=" ", header=None, chunksize=2**20)
assert sum(map(len, chunks)) == int(sys.argv[2])
"""


def measure(code, *arguments):
    """The CPU seconds and peak megabytes of running Python code."""
    command = [sys.executable, "-c", MEASURE + code, *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(command, text=True).split()[-2:]
    return float(seconds), int(kilobytes) * 1024 / 1e6


def repeated(events, count, start_us=0):
    for index, done in enumerate(range(0, count, len(events))):
        part = events[: count - done]
        yield Events(part.t_us + start_us + index * SECONDS * 10**6, *part.columns[1:], 346, 260)


def records(events):
    return np.asarray(np.rec.fromarrays(events.columns, names="t,x,y,p"))


def by_appending(write, path, packets, count):
    piece = path.with_name("piece")
    with path.open("wb") as file:
        for packet in packets:
            write(piece, packet)
            file.write(piece.read_bytes())


def write_npy(path, packets, count):
    with path.open("wb") as file:
        for packet in map(records, packets):
            if not file.tell():
                header = {"descr": packet.dtype.descr, "fortran_order": False, "shape": (count,)}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(packet.tobytes())


def write_npz(path, packets, count):
    write_npy(path.with_name("piece"), packets, count)
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(path.with_name("piece"), "events.npy")


def write_hdf5(path, packets, count):
    with h5py.File(path, "w") as file:
        done = 0
        for packet in map(records, packets):
            file.require_dataset("events", (count,), packet.dtype)[done : done + len(packet)] = (
                packet
            )
            done += len(packet)


def write_aedat4(path, packets, count):
    config = dv.io.MonoCameraWriter.EventOnlyConfig("eye", (346, 260))
    writer = dv.io.MonoCameraWriter(str(path), config)
    for packet in packets:
        for start in range(0, len(packet), 10_000):
            store = dv.EventStore()
            for t, x, y, p in np.column_stack(packet[start : start + 10_000].columns).tolist():
                store.push_back(t, x, y, bool(p))
            writer.writeEvents(store)


def write_evt2(path, packets, count):
    with path.open("wb") as file:
        file.write(b"% evt 2.0\n% format EVT2;width=346;height=260\n% end\n")
        for packet in packets:
            t, x, y, p = (column.astype(np.int64) for column in packet.columns)
            ticks = np.flatnonzero(np.diff(t >> 6, prepend=-1))
            words = p << 28 | (t & 63) << 22 | x << 11 | y
            file.write(np.insert(words, ticks, 8 << 28 | t[ticks] >> 6).astype("<u4").tobytes())


def write_dat(path, packets, count):
    with path.open("wb") as file:
        file.write(b"% Version 2\n% Width 346\n% Height 260\n\x0c\x08")
        for packet in packets:
            t, x, y, p = (column.astype(np.int64) for column in packet.columns)
            file.write(np.column_stack([t, p << 28 | y << 14 | x]).astype("<u4").tobytes())


WRITERS = {
    "events.txt": partial(by_appending, write_events_txt),
    "events.aerdat": partial(by_appending, write_aerdat),
    "events.parquet": lambda path, packets, count: write_events(path, packets),
    "events.h5": write_hdf5,
    "events.npy": write_npy,
    "events.npz": write_npz,
    "events.aedat4": write_aedat4,
    "events.raw": write_evt2,
    "events.dat": write_dat,
}


def show(name, seconds, megabytes, note=""):
    print(f"{name}: {duration(seconds)}, {megabytes:.0f} MB{note}", flush=True)


def time_commands(path, truth, recorded_s):
    track, labels = path.with_name("pupil.csv"), path.with_name("labels.csv")
    truth.assign(t_us=truth["t_us"] + EPOCH_US)[10 : int(recorded_s * 1000) - 10].to_csv(labels)
    seconds, megabytes = measure(COMMAND, "track", path, "-o", track)
    verdict = "met" if megabytes < MAX_TRACK_MB else "MISSED"
    note = f" (target under {MAX_TRACK_MB}, {verdict}); {recorded_s / seconds:.3g}x real time"
    show("evpupil track", seconds, megabytes, note)
    last_second = ["--start", max(recorded_s - 1, 0), "-o", path.with_name("pupil.webm")]
    entities = ["--subject", "01", "--task", "a", "--eye", "left", "-o", path.with_name("bids")]
    for name, arguments in {
        "inspect": [path],
        "plot": [track],
        "evaluate": [track, labels],
        "bids": [track, *entities],
        "video (the last second)": [path, track, *last_second],
    }.items():
        show(f"evpupil {name}", *measure(COMMAND, name.split()[0], *arguments))


def main(sizes):
    targets = saccade_targets(np.random.default_rng(0), SECONDS)
    events, _, _, truth = simulate(Subject.draw(0), targets, SECONDS, seed=0)
    folder = Path(tempfile.mkdtemp())
    try:
        write_events(folder / "brief.parquet", [events[:5000]])
        brief = (COMMAND, "track", folder / "brief.parquet", "-o", folder)
        measure(*brief)  # The first run may compile.
        show("evpupil --help", *measure(COMMAND, "--help"))
        show("evpupil track, start-up (5,000 events)", *measure(*brief))
        show("evpupil demo", *measure(COMMAND, "demo", "-o", folder))
        for count in sizes:
            print(f"\n{count:,} events")
            for name, write in WRITERS.items():
                shutil.rmtree(folder)
                folder.mkdir()
                path, is_text = folder / name, name == "events.txt"
                write(path, repeated(events, count, EPOCH_US * is_text), count)
                seconds, megabytes = measure(READ, path, count)
                show(
                    f"read {name}", seconds, megabytes, f"; {count / seconds / 1e6:.3g} M events/s"
                )
                if is_text:
                    report("read text", seconds, measure(PANDAS, path, count)[0], "pandas", 0.9)
                    whole, rest = divmod(count - 1, len(events))
                    time_commands(path, truth, whole * SECONDS + events.t_us[rest] / 1e6)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or SIZES)

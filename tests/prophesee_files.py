"""Writers of Prophesee's formats, word by word from OpenEB's definitions."""

import numpy as np

NAMES = {"2": "EVT2", "2.1": "EVT21", "3": "EVT3"}
WORDS = {"2": "<u4", "2.1": "<u8", "3": "<u2"}


def encode(version, events, triggers=()):
    """A list of words. `triggers` are (t_us, channel, value)."""
    rows = [(t, x, y, p, False) for t, x, y, p in np.column_stack(events.columns).tolist()]
    rows += [(t, channel, 0, value, True) for t, channel, value in triggers]
    words, high = [], None
    for t, x, y, p, is_trigger in sorted(rows, key=lambda row: row[0]):
        if version == "3":
            words += [0x8000 | t >> 12 & 0xFFF] * (t >> 12 != high) + [0x6000 | t & 0xFFF]
            words += [0xA000 | x << 8 | p] if is_trigger else [y, 0x2000 | p << 11 | x]
            high = t >> 12
            continue
        heads = [(0x8 << 28 | t >> 6 & 2**28 - 1, 0)] * (t >> 6 != high)
        low, high = (t & 63) << 22, t >> 6
        if is_trigger:
            heads.append((0xA << 28 | low | x << 8 | p, 0))
        else:
            bit = x % 32 if version == "2.1" else 0
            heads.append((p << 28 | low | x - bit << 11 | y, 1 << bit))
        words += [head << 32 | mask if version == "2.1" else head for head, mask in heads]
    return words


def write_words(path, version, words, header=None):
    header = header or f"% format {NAMES[version]};height=260;width=346\n% end\n"
    path.write_bytes(header.encode() + np.array(words, WORDS[version]).tobytes())
    return path


def write_raw(path, events, version, triggers=(), header=None):
    return write_words(path, version, encode(version, events, triggers), header)


def write_dat(path, events, version=2, more=""):
    t, x, y, p = (column.astype("<u4") for column in events.columns)
    word = x | y << 9 | p << 17 if version == 1 else x | y << 14 | p << 28
    header = f"% Version {version}\n% Width {events.width}\n% Height {events.height}\n{more}"
    path.write_bytes(header.encode() + b"\x0c\x08" + np.column_stack([t, word]).tobytes())
    return path

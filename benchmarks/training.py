"""PupilUNet's training beside the thesis's way, on one CPU thread and on a GPU if there is one.

Both train the same model with the same loss on whole 346x260 surfaces of simulated events. The
thesis's way is a DataLoader of dense tensors, the default memory format, and mixed precision on a
GPU. Its tensors are made beforehand and held in memory, and that time is not counted; ours are
drawn and augmented for each batch, and that time is.

The target is judged at the `full` scale's size: its batch on a GPU, and on a CPU the part of it
that is in memory at once. A small batch is timed too, since the gain depends on the size.
"""

from timing import apart, report  # isort: split

import os
import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
import torch
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

from evpupil import Ellipse
from evpupil.learning.detector import Batch, DonutTask
from evpupil.learning.loop import prepare, train
from evpupil.learning.settings import PupilUNetSettings
from evpupil.learning.thesis.pupil_unet import PupilUNet
from evpupil.samples.settings import DonutSettings
from evpupil.samples.shards import read_index, write_samples
from evpupil.simulation.movements import saccade_targets
from evpupil.simulation.recording import simulate
from evpupil.simulation.subject import Subject
from evpupil.tracking.thesis.settings import SitsSettings
from evpupil.workflow.machine import KEEP_FREED_MEMORY

DURATION_S = 2
FULL = PupilUNetSettings()
SMALL_BATCH = 8
STEPS = {"cpu": 2, "cuda": 20}
GPU_LOADER_WORKERS = 4


def simulated_index(folder, count):
    targets = saccade_targets(np.random.default_rng(0), DURATION_S)
    events, _, _, truth = simulate(Subject.draw(0, "left"), targets, DURATION_S, 0)
    rows = truth.tail(count)[["t_us", *Ellipse._fields]].assign(confidence=1.0).to_dict("records")
    count = SitsSettings().window_events
    write_samples(folder, ((events.window(row["t_us"], count), row) for row in rows))
    return read_index([folder])


def our_way(task, settings, device):
    """Seconds per sample in the second of two epochs."""
    history = train(PupilUNet(settings), task, settings.training, device)
    return history["seconds"].iloc[-1] / history["samples"].iloc[-1]


def thesis_way(task, settings, device):
    """Seconds per sample, after as many steps to warm up as `our_way` has on a GPU."""
    on_gpu, training = device.type == "cuda", settings.training
    dense = TensorDataset(
        *(part.contiguous().cpu() for part in task.draw(torch.arange(len(task), device=device)))
    )
    warm_up = training.epoch_samples // training.batch_size if on_gpu else 1
    order = RandomSampler(dense, num_samples=warm_up * training.batch_size + training.epoch_samples)
    workers = GPU_LOADER_WORKERS * on_gpu
    loader = DataLoader(
        dense, training.batch_size, sampler=order, num_workers=workers, pin_memory=on_gpu
    )
    model = PupilUNet(settings).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), training.learning_rate)
    scaler = torch.GradScaler(device.type, enabled=on_gpu)
    for step, parts in enumerate(loader, 1):
        batch = Batch(*(part.to(device, non_blocking=True) for part in parts))
        with torch.autocast(device.type, torch.float16, enabled=on_gpu):
            loss = task.loss(model, batch)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        if step == warm_up:
            loss.item()  # Waits for the GPU.
            start = time.perf_counter()
    loss.item()
    return (time.perf_counter() - start) / training.epoch_samples


def seconds_per_sample(way, device, batch):
    amounts = {"epochs": 2, "batch_size": batch, "epoch_samples": batch * STEPS[device.type]}
    settings = replace(FULL, training=replace(FULL.training, threads=1, **amounts))
    prepare(settings.training)
    with tempfile.TemporaryDirectory() as folder:
        index = simulated_index(folder, 2 * batch)
        task = DonutTask(index, index[:1], settings, SitsSettings(), DonutSettings(), device)
        return way(task, settings, device)


def time_training(device, batch):
    """Each way in a fresh process."""
    times = [apart(seconds_per_sample, way, device, batch) for way in (our_way, thesis_way)]
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "one CPU thread"
    return report(f"training on {name}, batch {batch}, per sample", *times, "the thesis's way", 3)


def main():
    os.environ.update(KEEP_FREED_MEMORY)  # As in a job, and for both ways alike.
    time_training(torch.device("cpu"), SMALL_BATCH)
    met = time_training(torch.device("cpu"), FULL.training.micro_batch)
    if not torch.cuda.is_available():
        print("training on a GPU: not measured, as there is none")
        return met
    return time_training(torch.device("cuda"), FULL.training.batch_size) and met


if __name__ == "__main__":
    sys.exit(not main())

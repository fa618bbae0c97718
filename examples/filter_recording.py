"""Clean a long recording on the GPU, and draw its spectrogram. Needs SciPy and matplotlib."""

import argparse

import scipy.signal
from matplotlib.figure import Figure

import array_api_gpu as xp
from array_api_gpu.scipy import signal

RATE = 8000  # samples a second
BAND = (600, 1800)  # in hertz
COLUMNS = 500  # of the picture


def record(seconds):
    """A made-up siren, and a recording of it under mains hum and hiss."""
    t = xp.arange(int(seconds * RATE), dtype=xp.float64) / RATE
    period = seconds / 5
    siren = xp.sin(2 * xp.pi * 1200 * t + 300 * period * xp.sin(2 * xp.pi * t / period))
    hum = 4 * xp.sin(2 * xp.pi * 50 * t) + 2 * xp.sin(2 * xp.pi * 150 * t)
    hiss = 0.3 * xp.random.default_rng(0).standard_normal(t.shape)
    return xp.astype(siren, xp.float32), xp.astype(siren + hum + hiss, xp.float32)


def decibels(recording):
    """The spectrogram, with neighbouring segments averaged to fit the picture."""
    _, _, power = signal.spectrogram(recording, RATE, "hann", nperseg=256)
    run = max(power.shape[1] // COLUMNS, 1)
    runs = xp.reshape(power[:, : power.shape[1] // run * run], (power.shape[0], -1, run))
    return 10 * xp.log10(xp.mean(runs, axis=2) + 1e-12)


def draw(path, seconds, pictures):
    figure = Figure(figsize=(10, 6), layout="constrained")
    panels, extent = figure.subplots(2, sharex=True), (0, seconds, 0, RATE / 2)
    for axes, (title, picture) in zip(panels, pictures.items()):
        shown = axes.imshow(picture, origin="lower", aspect="auto", extent=extent, clim=(-80, -10))
        axes.set(title=title, ylabel="frequency (Hz)")
    panels[-1].set_xlabel("time (s)")
    figure.colorbar(shown, ax=panels, label="dB / Hz")
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="the length of the recording")
    parser.add_argument("--output", default="filter_recording.png")
    options = parser.parse_args()

    siren, recording = record(options.seconds)
    sections = scipy.signal.butter(4, BAND, "bandpass", fs=RATE, output="sos")
    filtered = signal.sosfiltfilt(sections.astype("float32"), recording)
    signals = {"recorded": recording, "filtered": filtered}
    pictures = {title: decibels(x).to_device("cpu") for title, x in signals.items()}
    draw(options.output, options.seconds, pictures)
    before, after = (float(xp.std(x - siren)) for x in signals.values())
    print(f"{recording.size:,} samples on {recording.device}: noise {before:.2f}, then {after:.2f}")
    print(f"the picture is in {options.output}")

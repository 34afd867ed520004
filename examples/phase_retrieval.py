"""Recover a complex image from the magnitudes of its diffraction patterns through random phase masks.

The loss is real and its argument complex, so plain gradient descent is `image -= step * gradient`.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import s2sad

SIZE, MASKS, STEPS = 48, 8, 500


def magnitudes(image, masks):
    return np.abs(np.fft.fft2(masks * image, norm="ortho"))


def loss(image, masks, measured):
    return np.sum((magnitudes(image, masks) - measured) ** 2) / len(masks)


rng = np.random.default_rng(0)
y, x = np.mgrid[-1 : 1 : SIZE * 1j, -1 : 1 : SIZE * 1j]
truth = (1.5 + np.cos(12 * np.hypot(x, y))) * np.exp(2j * np.sin(3 * x * y + y))
masks = np.exp(2j * np.pi * rng.random((MASKS, SIZE, SIZE)))
measured = magnitudes(truth, masks)

gradient = s2sad.grad(loss)
image = np.ones((SIZE, SIZE), complex)
for _ in range(STEPS):
    image -= 0.9 * gradient(image, masks, measured)

image *= np.exp(1j * np.angle(np.vdot(image, truth)))  # Magnitudes cannot tell the overall phase.
print(f"relative error after {STEPS} steps: {np.linalg.norm(image - truth) / np.linalg.norm(truth):.0e}")

panels = {
    "one measurement": measured[0],
    "recovered magnitude": np.abs(image),
    "recovered phase": np.angle(image),
    "true phase": np.angle(truth),
}
figure, row = plt.subplots(1, len(panels), figsize=(8, 2.3), layout="constrained")
for axes, (title, values) in zip(row, panels.items(), strict=True):
    axes.imshow(values)
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig(Path(__file__).with_suffix(".png"))

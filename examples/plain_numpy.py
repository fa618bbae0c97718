"""An ordinary NumPy script. `python -m array_api_gpu run examples/plain_numpy.py` uses the GPU."""

import numpy as np

x, y = np.meshgrid(np.linspace(-2, 0.5, 600), np.linspace(0, 1.25, 300))
c = x + 1j * y
z = np.zeros_like(c)
for _ in range(100):
    z = np.where(np.abs(z) < 2, z * z + c, z)
print(f"The Mandelbrot set has an area of about {np.mean(np.abs(z) < 2) * 2.5**2:.2f}")

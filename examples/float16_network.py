"""Run a small float16 network from packed bytes, as an inference runtime would.

Each input is uploaded once, the result is downloaded once, and the counters show it.
"""

import numpy as np

import array_api_gpu as xp

BATCH, WIDTHS = 32, (64, 128, 128, 10)


def pack(rng, *shape):
    """Stands in for a tensor in a model file: its bytes and its shape."""
    values = rng.standard_normal(shape) / np.sqrt(shape[0])
    return values.astype(np.float16).tobytes(), shape


def network(x, *parameters):
    *hidden, (weights, bias) = zip(parameters[::2], parameters[1::2])
    for hidden_weights, hidden_bias in hidden:
        x = xp.nn.relu(x @ hidden_weights + hidden_bias)
    return xp.nn.softmax(x @ weights + bias, axis=-1)


def reference(x, *parameters):
    for weights, bias in zip(parameters[::2], parameters[1::2]):
        logits = x @ weights + bias
        x = np.maximum(logits, 0)
    return np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)


rng = np.random.default_rng(0)
packed = [pack(rng, BATCH, WIDTHS[0])]
for inputs, outputs in zip(WIDTHS, WIDTHS[1:]):
    packed += [pack(rng, inputs, outputs), pack(rng, outputs)]

domain = xp.Domain()  # its counters see this program only
arrays = [xp.frombuffer(b, dtype=xp.float16, shape=shape, device=domain.gpu) for b, shape in packed]
probabilities = np.asarray(network(*arrays).to_device("cpu"))

expected = reference(*(np.frombuffer(b, np.float16).reshape(s).astype(float) for b, s in packed))
np.testing.assert_allclose(probabilities, expected, rtol=5e-3)

stats = domain.stats()
print(f"on {domain.adapter}; matches NumPy to {np.abs(probabilities - expected).max():.1e}")
print(f"uploaded {stats.uploaded_bytes} bytes; the inputs hold {sum(len(b) for b, _ in packed)}")
print(f"downloaded {stats.downloaded_bytes} bytes; the result holds {probabilities.nbytes}")

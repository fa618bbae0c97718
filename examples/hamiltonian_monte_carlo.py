"""Sample a banana-shaped distribution with many chains of Hamiltonian Monte Carlo at once."""

import argparse

import matplotlib.pyplot as plt

import array_api_gpu as xp

STEP, LEAPS = 0.2, 10


def potential(q):
    """x is standard normal, and y is normal about x**2 / 2."""
    return (q[0] ** 2 + (q[1] - q[0] ** 2 / 2) ** 2) / 2


def leap(_, state):
    q, p = state
    p = p - STEP / 2 * xp.grad(potential)(q)
    q = q + STEP * p
    return q, p - STEP / 2 * xp.grad(potential)(q)


def chain(start, rng, length):
    """One chain. Under `vmap`, each draws its own numbers from the one generator."""

    def transition(q, _):
        p = rng.standard_normal(2)
        proposal, momentum = xp.fori_loop(0, LEAPS, leap, (q, p))
        gain = potential(q) - potential(proposal) + xp.sum(p**2 - momentum**2) / 2
        q = xp.where(xp.log(rng.random()) < gain, proposal, q)
        return q, q

    return xp.scan(transition, start, length=length)[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chains", type=int, default=10_000)
    parser.add_argument("--length", type=int, default=200, help="of which half is discarded")
    parser.add_argument("--output", default="samples.png")
    options = parser.parse_args()

    rng = xp.random.default_rng(0)
    chains = xp.vmap(lambda start: chain(start, rng, options.length))(xp.zeros((options.chains, 2)))
    samples = xp.reshape(chains[:, options.length // 2 :], (-1, 2))
    print("mean", xp.mean(samples, axis=0), "variance", xp.var(samples, axis=0))
    print("The true ones are [0, 0.5] and [1, 1.5]")

    plt.hist2d(*samples.T.get(), bins=100, range=[(-4, 4), (-3, 7)])
    plt.savefig(options.output)

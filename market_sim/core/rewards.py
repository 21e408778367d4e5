"""What a pull yields: a reward, and a delay. Each class here is a `Source` for a tape."""

from typing import NamedTuple

import numpy as np

from market_sim.core.compile import checked_step, kernel, step
from market_sim.core.steps import Floats, Ints

DELAY_DISTRIBUTIONS = ("geometric", "poisson", "uniform")
_GEOMETRIC, _POISSON, _UNIFORM = range(3)


@kernel
def fill_normal(luck: np.random.Generator, out: Floats) -> None:
    """The generator's own stream, in half of NumPy's time."""
    for position in range(len(out)):
        out[position] = luck.standard_normal()


class Normal(NamedTuple):
    """mean + sd·z, clipped evenly so that it stays in [0, 1] and keeps its mean."""

    means: Floats
    sds: Floats

    @property
    def random(self) -> bool:
        return bool(((self.sds > 0) & (self.means > 0) & (self.means < 1)).any())

    @staticmethod
    @step
    def draw(source: "Normal", luck: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice) -> None:
        fill_normal(luck, values[0][at])
        for job in range(len(values) - 1, -1, -1):  # the first row holds the noise until last
            mean, sd, out = source.means[job, arm], source.sds[job, arm], values[job][at]
            room = min(mean, 1 - mean)
            if job:
                for pull, noise in enumerate(values[0][at]):
                    out[pull] = noise
            for pull in range(len(out)):
                out[pull] = mean + min(max(sd * out[pull], -room), room)


class Bernoulli(NamedTuple):
    means: Floats

    @property
    def random(self) -> bool:
        return bool(((self.means > 0) & (self.means < 1)).any())

    @staticmethod
    @step
    def draw(
        source: "Bernoulli", luck: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice
    ) -> None:
        for position in range(at.start, at.stop):
            chance = luck.random()
            for job in range(len(values)):
                values[job, position] = chance < source.means[job, arm]


class Observed(NamedTuple):
    """Each arm's recorded rewards, in file order: arm i's are values[starts[i] : starts[i] + counts[i]]."""

    values: Floats
    starts: Ints
    counts: Ints
    replay: bool

    @property
    def random(self) -> bool:
        return not self.replay

    @staticmethod
    @step
    def draw(
        source: "Observed", luck: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice
    ) -> None:
        out, count = values[0][at], source.counts[arm]
        for pull in range(len(out)):
            row = (first_pull + pull) % count if source.replay else int(luck.random() * count)
            out[pull] = source.values[source.starts[arm] + row]


class RandomDelays(NamedTuple):
    """Whole delays of at least 1 around the given means."""

    means: Floats
    distribution: int  # a position in DELAY_DISTRIBUTIONS

    @property
    def random(self) -> bool:
        return bool((self.means > 1).any())

    @property
    def variances(self) -> Floats:
        if self.distribution == _POISSON:
            return self.means - 1
        return self.means * (self.means - 1) / (3 if self.distribution == _UNIFORM else 1)

    @staticmethod
    @checked_step  # Numba's Poisson needs its runtime
    def draw(
        source: "RandomDelays", luck: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice
    ) -> None:
        for position in range(at.start, at.stop):
            for job in range(len(values)):
                mean = source.means[job, arm]
                if source.distribution == _GEOMETRIC:
                    values[job, position] = luck.geometric(1 / mean)
                elif source.distribution == _POISSON:
                    values[job, position] = 1 + luck.poisson(mean - 1)
                else:
                    values[job, position] = 1 + int(luck.random() * (2 * mean - 1))

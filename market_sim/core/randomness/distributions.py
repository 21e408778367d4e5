"""What a pull yields: a reward, and a delay. `Rewards`, `RewardNoise` and `RandomDelays` each fill a buffer.

A reward is a fixed function of one draw of noise, which is standard normal for normal rewards and else uniform.
"""

from typing import NamedTuple, Self

import numpy as np

from market_sim.core.jit.arrays import Floats, Ints
from market_sim.core.jit.compile import kernel
from market_sim.core.jit.generators import Addresses, generator_at

NORMAL, BERNOULLI, RESAMPLED, REPLAYED = range(4)
DELAY_DISTRIBUTIONS = ("geometric", "poisson", "uniform")
_GEOMETRIC, _POISSON, _UNIFORM = range(3)


class Observed(NamedTuple):
    """Each arm's recorded rewards, in file order: arm i's are values[starts[i] : starts[i] + counts[i]]."""

    values: Floats
    starts: Ints
    counts: Ints
    replay: bool


_UNOBSERVED = Observed(np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64), False)


@kernel
def _fill_noise(kind: int, rng: np.random.Generator, out: Floats) -> None:
    if kind == NORMAL:
        for position in range(len(out)):
            out[position] = rng.standard_normal()
    else:
        for position in range(len(out)):
            out[position] = rng.random()


@kernel
def fill_normal(rng_addresses: Addresses, out: Floats) -> None:
    """Fill `out` as the generator's `standard_normal` would, in half of NumPy's time."""
    _fill_noise(NORMAL, generator_at(rng_addresses), out)


@kernel
def _clipped(mean: float, sd: float, noise: float) -> float:
    """mean + sd·z, clipped evenly so that it stays in [0, 1] and keeps its mean."""
    room = min(mean, 1 - mean)
    return mean + min(max(sd * noise, -room), room)


@kernel
def reward_from(source: "Rewards", job: int, arm: int, pull: int, noise: float) -> float:
    """The reward of an arm's n-th `pull`, from 0, on this `job` type and with this draw of `noise`."""
    if source.kind == NORMAL:
        return _clipped(source.means[job, arm], source.sds[job, arm], noise)
    if source.kind == BERNOULLI:
        return 1.0 if noise < source.means[job, arm] else 0.0
    observed = source.observed
    row = pull % observed.counts[arm] if source.kind == REPLAYED else int(noise * observed.counts[arm])
    return observed.values[observed.starts[arm] + row]


class Rewards(NamedTuple):
    """The distribution of each arm's rewards."""

    kind: int  # NORMAL, BERNOULLI, RESAMPLED or REPLAYED
    means: Floats  # [job type, arm]
    sds: Floats
    observed: Observed = _UNOBSERVED

    @classmethod
    def recorded(cls, means: Floats, observed: Observed) -> Self:
        """Rewards that are resampled or replayed from those `observed`, whose averages are `means`."""
        typed = Observed(  # as every run's must be, to share compiled code
            values=np.array(observed.values, float),
            starts=np.array(observed.starts, np.int64),
            counts=np.array(observed.counts, np.int64),
            replay=bool(observed.replay),
        )
        return cls(REPLAYED if observed.replay else RESAMPLED, means, np.zeros_like(means), typed)

    @property
    def random(self) -> bool:
        """Whether any arm's n-th reward can differ between replications."""
        if self.kind in (RESAMPLED, REPLAYED):
            return self.kind == RESAMPLED
        has_noise = (self.sds > 0) | (self.kind == BERNOULLI)
        has_room = (self.means > 0) & (self.means < 1)
        return bool((has_noise & has_room).any())

    @staticmethod
    @kernel
    def draw(source: "Rewards", rng: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice) -> None:
        _fill_noise(source.kind, rng, values[0][at])
        for job in range(len(values) - 1, -1, -1):  # the first row holds the noise until last
            mean = source.means[job, arm]
            sd = source.sds[job, arm]
            out = values[job][at]
            if job:
                for pull, noise in enumerate(values[0][at]):
                    out[pull] = noise
            if source.kind == NORMAL:  # a loop of its own runs in vector instructions
                for pull in range(len(out)):
                    out[pull] = _clipped(mean, sd, out[pull])
            else:
                for pull in range(len(out)):
                    out[pull] = reward_from(source, job, arm, first_pull + pull, out[pull])


class RewardNoise(NamedTuple):
    """Each pull's noise alone, for a world that decides only at the pull what reward it brings."""

    kind: int

    @staticmethod
    @kernel
    def draw(
        source: "RewardNoise", rng: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice
    ) -> None:
        _fill_noise(source.kind, rng, values[0][at])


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
        if self.distribution == _UNIFORM:  # on the whole numbers from 1 to 2 × mean − 1
            return self.means * (self.means - 1) / 3
        return self.means * (self.means - 1)

    @staticmethod
    @kernel(allocates=True)  # Numba's Poisson needs its runtime
    def draw(
        source: "RandomDelays", rng: np.random.Generator, arm: int, first_pull: int, values: Floats, at: slice
    ) -> None:
        for position in range(at.start, at.stop):
            for job in range(len(values)):
                mean = source.means[job, arm]
                if source.distribution == _GEOMETRIC:
                    values[job, position] = rng.geometric(1 / mean)
                elif source.distribution == _POISSON:
                    values[job, position] = 1 + rng.poisson(mean - 1)
                else:
                    values[job, position] = 1 + int(rng.random() * (2 * mean - 1))

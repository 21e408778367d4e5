"""What a pull yields: a reward, and a delay. Each source fills out[job type, arm, pull] for some arms."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from market_sim.jit import kernel
from market_sim.roster import Recorded
from market_sim.steps import Floats


class Source(Protocol):
    @property
    def random(self) -> bool:
        """Whether two replications can differ."""

    def fill(self, luck: np.random.Generator, arms: slice, first_pull: int, out: Floats) -> None:
        """Draw in order of arm and then of pull, so that no result depends on how many are drawn at once."""


@kernel
def fill_normal(luck: np.random.Generator, out: Floats) -> None:
    """The generator's own stream, in half of NumPy's time."""
    for position in range(len(out)):
        out[position] = luck.standard_normal()


@kernel
def _shape_noise(noise: Floats, means: Floats, sds: Floats, out: Floats) -> None:
    pulls = len(noise) // len(means)
    for arm in range(len(means)):
        mean, sd = means[arm], sds[arm]
        room = min(mean, 1 - mean)
        own_noise, own_out = noise[arm * pulls :], out[arm * pulls :]
        for pull in range(pulls):
            own_out[pull] = mean + min(max(sd * own_noise[pull], -room), room)


@dataclass(frozen=True)
class Normal:
    """mean + sd·z, clipped evenly so that it stays in [0, 1] and keeps its mean."""

    means: Floats
    sds: Floats

    @property
    def random(self) -> bool:
        return bool(((self.sds > 0) & (self.means > 0) & (self.means < 1)).any())

    def fill(self, luck: np.random.Generator, arms: slice, first_pull: int, out: Floats) -> None:
        noise = np.empty(out[0].size)
        fill_normal(luck, noise)
        for job in range(len(out)):
            _shape_noise(noise, self.means[job, arms], self.sds[job, arms], out[job].reshape(-1))


@dataclass(frozen=True)
class Bernoulli:
    means: Floats

    @property
    def random(self) -> bool:
        return bool(((self.means > 0) & (self.means < 1)).any())

    def fill(self, luck: np.random.Generator, arms: slice, first_pull: int, out: Floats) -> None:
        np.less(luck.random(out.shape[1:]), self.means[:, arms, None], out=out)


@dataclass(frozen=True)
class Observed:
    recorded: Recorded

    @property
    def random(self) -> bool:
        return not self.recorded.replay

    def fill(self, luck: np.random.Generator, arms: slice, first_pull: int, out: Floats) -> None:
        counts = self.recorded.counts[arms, None]
        if self.recorded.replay:
            rows = np.arange(first_pull, first_pull + out.shape[2]) % counts
        else:
            rows = (luck.random(out.shape[1:]) * counts).astype(np.int64)
        out[0] = self.recorded.values[self.recorded.starts[arms, None] + rows]


@dataclass(frozen=True)
class RandomDelays:
    """Whole delays of at least 1 around the given means."""

    means: Floats
    distribution: str

    @property
    def random(self) -> bool:
        return bool((self.means > 1).any())

    @property
    def variances(self) -> Floats:
        if self.distribution == "poisson":
            return self.means - 1
        return self.means * (self.means - 1) / (3 if self.distribution == "uniform" else 1)

    def fill(self, luck: np.random.Generator, arms: slice, first_pull: int, out: Floats) -> None:
        by_pull = out.transpose(1, 2, 0)
        means = self.means[:, arms].T[:, None, :]
        if self.distribution == "geometric":
            by_pull[:] = luck.geometric(1 / means, by_pull.shape)
        elif self.distribution == "poisson":
            by_pull[:] = 1 + luck.poisson(means - 1, by_pull.shape)
        else:
            by_pull[:] = 1 + np.floor(luck.random(by_pull.shape) * (2 * means - 1))

"""The blend: a small network from a candidate's features to the log of its odds of being chosen and liked."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints


@dataclass(frozen=True)
class Blend:
    """score = direct · x + output · max(hidden x + bias, 0)"""

    direct: Floats
    hidden: Floats
    """(units, features)"""
    bias: Floats
    output: Floats

    @classmethod
    def linear(cls, weights: Floats) -> Blend:
        none = np.zeros(0, np.float32)
        return cls(weights.astype(np.float32), none.reshape(0, len(weights)), none, none)

    def scores(self, features: Floats) -> Floats:
        """(users, candidates) from (users, features, candidates). One user's do not depend on the others."""
        return self.forward(features)[0]

    def forward(self, features: Floats) -> tuple[Floats, Floats]:
        """With the hidden units less their bias, as (users, units, candidates). That spares a pass to add it."""
        units = self.hidden @ features
        np.maximum(units, self.floors(features.shape[2]), out=units)
        return self.direct @ features + self.output @ units + self.output @ self.bias, units

    def floors(self, candidates: int) -> Floats:
        """Written out in full, as NumPy is three times slower to compare with a scalar."""
        return (-self.bias[:, None]).repeat(candidates, axis=1)


@dataclass(frozen=True)
class Examples:
    """Moments at which a user went on to choose an item. It is each one's first candidate."""

    features: Floats
    """(examples, features, candidates)"""
    padding: Floats
    """(examples, candidates): 0, or very negative where there is no candidate."""
    weight: Floats

    @classmethod
    def room_for(cls, examples: int, features: int, candidates: int) -> Examples:
        shapes = (examples, features, candidates), (examples, candidates), examples
        return cls(*(np.empty(shape, np.float32) for shape in shapes))

    def put(self, first: int, others: Examples) -> None:
        for own, other in zip(vars(self).values(), vars(others).values(), strict=True):
            own[first : first + len(others)] = other

    def take(self, rows: Ints | slice) -> Examples:
        return Examples(self.features[rows], self.padding[rows], self.weight[rows])

    def loss(self, blend: Blend) -> float:
        """The mean of −log of the chance that the blend gives to what was chosen."""
        chances = _softmax(blend.scores(self.features) + self.padding)
        return float(np.average(-np.log(chances[:, 0] + 1e-12), weights=self.weight))

    def __len__(self) -> int:
        return len(self.weight)


@dataclass(frozen=True)
class Trainer:
    """Adam on the softmax loss, with a fixed seed. A penalty pulls towards the default, so few examples move little."""

    units: int = 16
    batch: int = 128
    epochs: int = 8
    fewest_steps: int = 200
    rate: float = 0.02
    penalty: float = 70.0
    """On the squared weights of standardised features, against the loss summed over all examples."""

    def fit(self, examples: Examples, default: Blend, rows: Ints) -> Blend:
        """On these rows. `default` is linear."""
        random = np.random.default_rng(0)
        some = examples.take(random.permutation(rows)[:1000])
        sample = some.features.transpose(1, 0, 2)[:, some.padding == 0]
        # The floor keeps a feature that hardly varies here from getting a weight that is huge where it does.
        mean, spread = sample.mean(axis=1), np.maximum(sample.std(axis=1), 0.2)
        centre: list[Floats | float] = [default.direct * spread, 0, 0, 0]
        hidden = random.normal(0, len(mean) ** -0.5, (self.units, len(mean)))
        start = [centre[0], hidden, np.zeros(self.units), random.normal(0, 0.1, self.units)]
        weights = [np.array(array, np.float32) for array in start]
        first, second = ([np.zeros_like(array) for array in weights] for _ in range(2))
        steps = max(self.epochs * len(rows) // self.batch, self.fewest_steps)

        def unstandardised() -> Blend:
            direct, hidden, bias, output = weights
            return Blend(direct / spread, hidden / spread, bias - hidden @ (mean / spread), output)

        for step, batch in enumerate(np.resize(random.permutation(rows), (steps, min(self.batch, len(rows)))), 1):
            direct, by_hidden, bias, output = gradients(unstandardised(), examples.take(batch))
            slopes = direct / spread, (by_hidden - bias[:, None] * mean) / spread, bias, output
            rate = self.rate * (1 - step / (steps + 1)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for place, slope in enumerate(slopes):
                slope += self.penalty / len(rows) * (weights[place] - centre[place])
                first[place] += 0.1 * (slope - first[place])
                second[place] += 0.01 * (slope**2 - second[place])
                weights[place] -= rate * first[place] / (np.sqrt(second[place]) + 1e-8)
        return unstandardised()


def gradients(blend: Blend, examples: Examples) -> list[Floats]:
    """Of `examples.loss`, for each of the blend's arrays in turn."""
    scores, units = blend.forward(examples.features)
    errors = _softmax(scores + examples.padding)
    errors[:, 0] -= 1
    errors *= (examples.weight / examples.weight.sum())[:, None]
    active = (units > blend.floors(units.shape[2])) * errors[:, None, :]
    return [
        (examples.features @ errors[:, :, None]).sum(axis=0)[:, 0],
        blend.output[:, None] * (active @ examples.features.transpose(0, 2, 1)).sum(axis=0),
        blend.output * active.sum(axis=0).sum(axis=1),
        (units @ errors[:, :, None]).sum(axis=0)[:, 0],
    ]


def _softmax(scores: Floats) -> Floats:
    odds: Floats = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -40))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds

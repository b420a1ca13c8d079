"""The members of the boundary ensemble, and how they are drawn (sections 3.1 and 3.2 of its paper)."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from app.methods.arrays import Bools, Floats, Ints
from app.methods.base import balanced

KMEANS_STEPS = 10
# Rounds in a row that may admit nobody before the search is given up.
PATIENCE = 10
ROUNDS_A_SEAT = 2


def nearest_opposite(Z: Floats, hazard: Bools) -> Ints:
    nearest = np.empty(len(Z), np.intp)
    for side in (hazard, ~hazard):
        nearest[side] = np.flatnonzero(~side)[pairwise_distances_argmin(Z[side], Z[~side])]
    return nearest


def boundary_chance(Z: Floats, pairs: Ints) -> Floats:
    """Formula 1: half a boundary pair's gap over a row's distance to its midpoint, if above 0.5."""
    closeness = np.zeros(len(Z))
    for some in gen_batches(len(pairs), 256):
        first, second = Z[pairs[some, 0]], Z[pairs[some, 1]]
        reach, away = np.linalg.norm(first - second, axis=1) / 2, euclidean_distances(Z, (first + second) / 2)
        closeness = np.maximum(closeness, (reach / away.clip(min=1e-12)).max(axis=1))
    closeness[pairs.ravel()] = 1.0
    return np.where(closeness > 0.5, closeness.clip(max=1), 0.0)


def planes(centres: Floats) -> tuple[Floats, Floats]:
    """x · normal + offset > 0 where x is nearer the hazard centre [..., 1, :] than the safe one."""
    normal = centres[..., 1, :] - centres[..., 0, :]
    return normal, -(normal * centres.mean(axis=-2)).sum(axis=-1)


def class_means(sets: Floats, hazard: Bools) -> Floats:
    """For base sets [draws, rows, features], the safe and hazard centres [draws, 2, features]."""
    sides = np.stack([~hazard, hazard], axis=1).astype(np.float64)
    return np.asarray(sides @ sets / sides.sum(axis=2, keepdims=True))


def two_means(sets: Floats, hazard: Bools) -> Floats:
    """K-means from the class means. A step that would leave a cluster empty is not taken."""
    for _ in range(KMEANS_STEPS):
        centres = class_means(sets, hazard)
        normal, offset = planes(centres)
        nearer = (sets @ normal[:, :, None])[:, :, 0] >= -offset[:, None]
        nearer = np.where((nearer == nearer[:, :1]).all(axis=1, keepdims=True), hazard, nearer)
        if (nearer == hazard).all():
            break
        hazard = nearer
    return centres


def matching_degree(Z: Floats, centres: Floats, correct: Bools, weight: Floats) -> float:
    """Formulas 5 to 7: each row's closeness to the centre that won it, counted for or against the member."""
    distances = np.linalg.norm(Z[:, None, :] - centres, axis=2)
    closeness = weight * (1 - distances.min(axis=1) / distances.sum(axis=1).clip(min=1e-300))
    return float(closeness @ np.where(correct, 1, -1) / closeness.sum())


@dataclass
class Committee:
    gate: str
    votes: Floats
    """For each training row, the total weight of the members that call it a hazard."""
    draws: int = 0
    centres: list[Floats] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    recall: list[float] = field(default_factory=list)
    """The vote's recall on the training rows after each member joins. `false_alarms` is kept likewise."""
    false_alarms: list[float] = field(default_factory=list)

    def shares(self) -> Floats:
        return np.asarray(np.divide(self.weights, sum(self.weights)))


class Recruiter:
    """Draws members for one hazard class. A member's centres are 0 in the features that it does not use."""

    def __init__(
        self, Z: Floats, hazard: Bools, weight: Floats, set_size: int, features: int, rng: np.random.Generator
    ) -> None:
        self.Z, self.hazard, self.weight, self.rng = Z, hazard, weight, rng
        self.set_size, self.features = set_size, features
        self.share = balanced(hazard.astype(np.intp), weight)
        self.opposite = nearest_opposite(Z, hazard)
        safe_edge = np.unique(self.opposite[hazard])
        self.pairs = np.column_stack([safe_edge, self.opposite[safe_edge]])
        self.chance = np.maximum(1 - rng.random(len(Z)), boundary_chance(Z, self.pairs))

    def _candidates(self, chance: Floats, draws: int) -> tuple[Floats, Ints]:
        rng, (count, width) = self.rng, self.Z.shape
        odds = chance * self.weight
        drawn = rng.choice(count, (draws, self.set_size // 2), p=odds / odds.sum())
        drawn[:, 0] = rng.choice(self.pairs[:, 0], draws)
        rows = np.hstack([drawn, self.opposite[drawn]])
        used = rng.permuted(np.tile(np.arange(width), (draws, 1)), axis=1)[:, : self.features]
        sets, hazard = self.Z[rows[:, :, None], used[:, None, :]], self.hazard[rows]
        # K-means follows the spread of the rows, which need not be the way that the classes differ.
        narrow = np.concatenate([two_means(sets, hazard), class_means(sets, hazard)])
        centres, used = np.zeros((2 * draws, 2, width)), np.vstack([used, used])
        np.put_along_axis(centres, used[:, None, :], narrow, axis=2)
        return centres, used

    def recruit(self, gate: str, size: int, draws: int) -> Committee:
        """Each round admits the candidate with the best SAUC. The "paper" gate wants 100% recall too."""
        committee, chance = Committee(gate, np.zeros(len(self.Z))), self.chance
        signed = np.where(self.hazard, self.share, -self.share)
        against, idle = np.zeros(len(self.Z)), 0
        for _ in range(PATIENCE + ROUNDS_A_SEAT * size):
            if len(committee.weights) == size or idle == PATIENCE:
                break
            committee.draws += draws
            idle += 1
            centres, used = self._candidates(chance, draws)
            normal, offset = planes(centres)
            alarms = normal @ self.Z.T >= -offset[:, None]
            merit = 2 * (alarms @ signed)  # 2·SAUC − 1
            if gate == "paper":
                merit *= alarms[:, self.hazard].all(axis=1)
            best = merit.argmax()
            weight, correct = float(merit[best]), alarms[best] == self.hazard
            if gate == "paper" and weight > 0:
                weight = matching_degree(
                    self.Z[:, used[best]], centres[best][:, used[best]], correct, self.weight
                )
                known = committee.weights
                if len(known) >= self.hazard.sum() and weight < (max(known) + min(known)) / 2:
                    continue
            if weight < 1e-9:
                continue
            idle = 0
            committee.centres.append(centres[best])
            committee.weights.append(weight)
            committee.votes += weight * alarms[best]
            verdict = committee.votes >= sum(committee.weights) / 2
            committee.recall.append(float(np.average(verdict[self.hazard], weights=self.weight[self.hazard])))
            committee.false_alarms.append(
                float(np.average(verdict[~self.hazard], weights=self.weight[~self.hazard]))
            )
            against += ~correct
            chance = np.maximum(self.chance, (verdict != self.hazard) * against / len(committee.weights))
        return committee

"""The adaptive genetic search over feature subsets (section 3.2 of the adaptive selection paper)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Bools, Floats

CROSSOVER = (0.9, 0.6)
MUTATION = (0.1, 0.01)


@dataclass
class Search:
    best: Bools
    best_fitness: list[float]
    """By generation. So is `mean_fitness`."""
    mean_fitness: list[float]
    evaluations: int


def adaptive_rate(rates: tuple[float, float], own: float, population: Floats) -> float:
    """Formulas 2 and 3: the first rate up to the mean fitness, falling to the second at the best."""
    lead, widest = own - population.mean(), population.max() - population.mean()
    if lead <= 0 or widest < 1e-12:
        return rates[0]
    return float(rates[0] - (rates[0] - rates[1]) * lead / widest)


def _swapped_genes(length: int, rng: np.random.Generator) -> Bools:
    """A one-point, half or interval crossover."""
    first, second = np.sort(rng.integers(0, length + 1, 2))
    start, stop = [(first, length), (length // 2, length), (first, second)][rng.integers(3)]
    return np.asarray((start <= np.arange(length)) & (np.arange(length) < stop))


def _offspring(parents: Bools, fitness: Floats, rng: np.random.Generator) -> Bools:
    children = parents.copy()
    for pair in rng.permutation(len(parents))[: len(parents) // 2 * 2].reshape(-1, 2):
        if rng.random() < adaptive_rate(CROSSOVER, fitness[pair].max(), fitness):
            children[pair] = np.where(
                _swapped_genes(parents.shape[1], rng), parents[pair[::-1]], parents[pair]
            )
    rates = np.array([adaptive_rate(MUTATION, own, fitness) for own in fitness])
    return np.asarray(children ^ (rng.random(children.shape) < rates[:, None]))


def _roulette(pool: Bools, fitness: Floats, size: int, rng: np.random.Generator) -> Bools:
    """Keep the best, and draw the rest by their lead over the worst, as raw fitness differs too little."""
    distinct = np.sort(np.unique(pool, axis=0, return_index=True)[1])
    distinct = distinct[np.argsort(-fitness[distinct], kind="stable")]
    lead = fitness[distinct] - fitness.min() + 1e-12
    drawn = rng.choice(distinct, size - 1, p=lead / lead.sum())
    return pool[np.r_[distinct[0], drawn]]


def evolve(
    fitness_of: Callable[[Bools], float],
    chance: Floats,
    *,
    population: int,
    generations: int,
    patience: int,
    max_evaluations: int,
    rng: np.random.Generator,
) -> Search:
    """Search for the fittest subset.

    In the first generation each gene is set with its `chance`, and one individual has all genes set.
    """
    known: dict[bytes, float] = {}

    def judge(individuals: Bools) -> Floats:
        for genes in individuals:
            if not genes.any():
                genes[rng.integers(len(genes))] = True
            if genes.tobytes() not in known and len(known) >= max_evaluations:
                genes[:] = parents[0]
            if genes.tobytes() not in known:
                known[genes.tobytes()] = fitness_of(genes)
        return np.array([known[genes.tobytes()] for genes in individuals])

    parents = rng.random((population, len(chance))) < chance
    parents[0] = True
    fitness = judge(parents)
    best, mean = [float(fitness.max())], [float(fitness.mean())]
    while len(best) < generations and len(known) < max_evaluations:
        if len(best) > patience and best[-1] == best[-1 - patience]:
            break
        children = _offspring(parents, fitness, rng)
        pooled = np.r_[fitness, judge(children)]
        parents = _roulette(np.vstack([parents, children]), pooled, population, rng)
        fitness = judge(parents)
        best.append(float(fitness.max()))
        mean.append(float(fitness.mean()))
    return Search(parents[fitness.argmax()], best, mean, len(known))

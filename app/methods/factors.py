"""Factor analysis as in SPSS: principal components, Kaiser-normalised varimax, regression scores."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc, chdtrc
from scipy.stats import rankdata

from app.methods.arrays import Bools, Floats, Ints

SIGNIFICANCE = 0.05


def correlations(X: Floats) -> Floats:
    """Pearson's. A constant column correlates with nothing."""
    centred = X - X.mean(axis=0)
    unit = centred / np.where(np.ptp(X, axis=0) > 0, np.linalg.norm(centred, axis=0), np.inf)
    matrix = (unit.T @ unit).clip(-1, 1)
    np.fill_diagonal(matrix, 1.0)
    return np.asarray(matrix)


def spearman(X: Floats) -> tuple[Floats, Floats]:
    """Rank correlations and the two-sided p-values of their t tests."""
    rho = correlations(rankdata(X, axis=0))
    return rho, betainc((len(X) - 2) / 2, 0.5, 1 - rho**2) if len(X) > 2 else np.ones_like(rho)


def largest_group(linked: Bools) -> Ints:
    labels = connected_components(linked, directed=False)[1]
    return np.flatnonzero(labels == np.bincount(labels).argmax())


def kmo(correlation: Floats) -> float:
    """Σr² / (Σr² + Σq²) over pairs of different columns, q being their partial correlation."""
    inverse = np.linalg.inv(correlation)
    partial = inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    plain, rest = ((np.triu(matrix, 1) ** 2).sum() for matrix in (correlation, partial))
    return float(plain / (plain + rest)) if plain else 0.0


def bartlett(correlation: Floats, rows: int) -> dict[str, float]:
    """The test of sphericity: χ² = −(n − 1 − (2p + 5) / 6) ln det R."""
    size = len(correlation)
    chi_square = max(0.0, float(-(rows - 1 - (2 * size + 5) / 6) * np.linalg.slogdet(correlation)[1]))
    freedom = size * (size - 1) // 2
    return {"chi_square": chi_square, "df": freedom, "p_value": float(chdtrc(freedom, chi_square))}


def factor_count(eigenvalues: Floats, min_variance: float) -> int:
    """The components before the scree plot's sharpest bend, and enough to explain `min_variance`."""
    before_elbow = int(np.diff(eigenvalues, 2).argmax()) + 1
    enough = int(np.searchsorted(eigenvalues.cumsum() / eigenvalues.sum(), min_variance - 1e-12)) + 1
    return max(before_elbow, enough)


def varimax(loadings: Floats) -> Floats:
    """Rotated loadings: the strongest factor first, and each with a positive sum."""
    length = np.linalg.norm(loadings, axis=1, keepdims=True)
    rotated = loadings / np.where(length > 0, length, 1.0)
    size, factors = rotated.shape
    for _ in range(100):
        widest = 0.0
        # Kaiser's exact angle for each pair of factors: gradient steps stall on symmetric loadings.
        for first, second in zip(*np.triu_indices(factors, 1), strict=True):
            plane = rotated[:, first] + 1j * rotated[:, second]
            squares = plane * plane
            angle = np.angle(squares @ squares - squares.sum() ** 2 / size) / 4
            plane *= np.exp(-1j * angle)
            rotated[:, first], rotated[:, second] = plane.real, plane.imag
            widest = max(widest, abs(angle))
        if widest < 1e-6:
            break
    rotated *= length
    rotated = rotated[:, np.argsort(-(rotated**2).sum(axis=0), kind="stable")]
    return np.asarray(rotated * np.where(rotated.sum(axis=0) < 0, -1, 1))


@dataclass
class Factoring:
    """How far the analysis of a group of columns got. `reason` says why it stopped short of factors."""

    reason: str | None = None
    scree: Floats | None = None
    kmo: float | None = None
    bartlett: dict[str, float] | None = None
    loadings: Floats | None = None
    coefficients: Floats | None = None
    """Z-scores times these are the factor scores."""


def factor(X: Floats, min_kmo: float, min_variance: float, least: int = 1) -> Factoring:
    """It keeps as many factors as the paper's rule does, or `least` if that is more."""
    rows, size = X.shape
    if size < 3:
        return Factoring("fewer than three features are correlated")
    correlation = correlations(X)
    values, vectors = np.linalg.eigh(correlation)
    values, vectors = values[::-1].clip(min=0), vectors[:, ::-1]
    if values[-1] < 1e-10 * values[0]:
        return Factoring("the correlated features are collinear, or outnumber the samples", values)
    adequacy, sphericity = kmo(correlation), bartlett(correlation, rows)
    result = Factoring(None, values, adequacy, sphericity)
    count = max(factor_count(values, min_variance), least)
    if adequacy < min_kmo:
        result.reason = f"KMO is {adequacy:.3f}, below {min_kmo}"
    elif sphericity["p_value"] >= SIGNIFICANCE:
        result.reason = "Bartlett's test finds no significant correlation"
    elif count == size:
        result.reason = "it would take as many factors as there are features"
    else:
        result.loadings = varimax(vectors[:, :count] * np.sqrt(values[:count]))
        result.coefficients = np.linalg.solve(correlation, result.loadings).astype(np.float64)
    return result

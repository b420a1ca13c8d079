"""An ensemble of nearest-centre classifiers, drawn near the class boundary, for rare water inrushes."""

import numpy as np
from sklearn.metrics import roc_auc_score

from app.methods.arrays import Bools, Floats, Ints
from app.methods.base import PaperClassifier, Report, Seed, thin_out, varying, z_scores
from app.methods.boundary_members import Committee, Recruiter, planes
from app.methods.compiled import Affine, Chain, Link, Program

PAPER_FEATURES = 12
# "auto" keeps the paper's gate if it finds this share of the members, and its AUC is within the tolerance.
QUORUM = 0.25
AUC_TOLERANCE = 0.002


class BoundaryEnsemble(PaperClassifier):
    """A weighted vote of up to `n_estimators` members, each fitted to a balanced set of `set_size` rows.

    The second of two classes is the hazard. With more, each stands against the rest and they share the seats.
    `gate` is "paper" (100% recall, matching-degree weights), "sauc" (weights 2·SAUC − 1) or "auto".
    A "soft" `vote` grows with the distance from the member's boundary; the paper's is "hard".
    """

    def __init__(
        self,
        n_estimators: int = 200,
        set_size: int = 60,
        max_features: int | None = None,
        draws: int = 20,
        gate: str = "auto",
        vote: str = "soft",
        max_samples: int = 4000,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.set_size = set_size
        self.max_features = max_features
        self.draws = draws
        self.gate = gate
        self.vote = vote
        self.max_samples = max_samples
        self.random_state = random_state

    def check_params(self) -> None:
        self._check_number("n_estimators", 1, 1000, whole=True)
        self._check_number("set_size", 2, 300, whole=True)
        self._check_number("max_features", 1, 200, whole=True, optional=True)
        self._check_number("draws", 1, 100, whole=True)
        self._check_choice("gate", ["auto", "paper", "sauc"])
        self._check_choice("vote", ["soft", "hard"])
        self._check_number("max_samples", 100, 10_000, whole=True)
        self._check_seed()

    def _committee(
        self, Z: Floats, hazard: Bools, weight: Floats, seats: int, rng: np.random.Generator
    ) -> Committee:
        features = self.max_features or min(PAPER_FEATURES, Z.shape[1] // 2 + 1)
        recruiter = Recruiter(Z, hazard, weight, self.set_size, features, rng)
        if self.gate != "auto":
            return recruiter.recruit(self.gate, seats, self.draws)
        paper, relaxed = (recruiter.recruit(gate, seats, self.draws) for gate in ("paper", "sauc"))
        if len(paper.weights) < QUORUM * seats:
            return relaxed
        ours, theirs = (roc_auc_score(hazard, c.votes, sample_weight=weight) for c in (relaxed, paper))
        return paper if theirs >= ours - AUC_TOLERANCE else relaxed

    def _fit(self, X: Floats, y: Ints, weight: Floats) -> Program:
        rng, scale = np.random.default_rng(self._seed()), z_scores(X, weight)
        rows, weight = thin_out(y, weight, self.max_samples, rng)
        Z, y = scale(X[rows]), y[rows]
        varies = varying(Z)
        classes = len(self.classes_)
        hazards = [1] if classes == 2 else range(classes)
        seats = -(-self.n_estimators // len(hazards))
        self.committees_ = {h: self._committee(Z[:, varies], y == h, weight, seats, rng) for h in hazards}
        for hazard, committee in self.committees_.items():
            if not committee.weights:
                wanted = "catches every sample of" if self.gate == "paper" else "beats chance at finding"
                raise ValueError(
                    f"in {committee.draws} draws, no member {wanted} class {self.classes_[hazard]}"
                )
        normal, offset = planes(np.concatenate([c.centres for c in self.committees_.values()]))
        margins = np.zeros((X.shape[1], len(offset)))
        margins[varies] = normal.T
        spread = (Z @ margins).std(axis=0)
        spread[spread == 0] = 1  # a member whose two centres coincide abstains
        vote = Chain(
            Affine(margins / spread, offset / spread), Link("tanh" if self.vote == "soft" else "sign")
        )
        return Chain(scale, vote, self._tally(seats))

    def _tally(self, seats: int) -> Program:
        """Turn votes in [−1, 1] into class shares. Smoothing keeps a unanimous vote below probability 1."""
        classes = np.arange(len(self.classes_))
        ballots = np.vstack(
            [np.outer(c.shares(), classes == hazard) for hazard, c in self.committees_.items()]
        )
        if len(classes) == 2:
            ballots[:, 0] = -ballots[:, 1]
        return Chain(Affine(ballots, 1 + 1 / seats), Link("share"))

    def _report(self, names: list[str]) -> Report:
        return {
            "committees": [
                {
                    "hazard": self.classes_.tolist()[hazard],
                    "gate": committee.gate,
                    "members": len(committee.weights),
                    "draws": committee.draws,
                    "sauc": ((1 + np.subtract(committee.recall, committee.false_alarms)) / 2).tolist(),
                    "recall": committee.recall,
                    "false_alarms": committee.false_alarms,
                    "weights": committee.shares().tolist(),
                }
                for hazard, committee in self.committees_.items()
            ]
        }

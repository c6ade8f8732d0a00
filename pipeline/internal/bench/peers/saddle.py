#!/usr/bin/env python3
"""A matrix game or an average-reward saddle point in cvxpy with Clarabel: the speed to beat.

    saddle.py PROBLEM.json [--rounds N]

One player is eliminated in closed form, which leaves a convex program. Prints one JSON line: the
fastest round's seconds, and the duality gap of its solution and of Ballast's, by the same formula.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import cvxpy
import numpy as np

cp: Any = cvxpy  # whose atoms are not annotated
Array = Any


def soft_maximum(values: Array, weight: float) -> float:
    """The largest p'values + weight * entropy(p) over distributions p."""
    top = values.max()
    return float(top + weight * np.log(np.exp((values - top) / weight).sum()) if weight else top)


def entropy(p: Array) -> float:
    return float(-(p[p > 0] * np.log(p[p > 0])).sum())


def distribution(p: Array) -> Array:
    return np.maximum(p, 0) / np.maximum(p, 0).sum()


class Game:
    def __init__(self, case: dict[str, Any]) -> None:
        self.a = np.reshape(case["statistics"], (case["size"], -1))
        self.ax, self.ay = case["weights"]["x"], case["weights"]["y"]

    def solve(self) -> tuple[Any, Array, Array]:
        x, gains = cp.Variable(self.a.shape[0], nonneg=True), cp.Variable(self.a.shape[1] if self.ay else 1)
        reply = self.a.T @ x <= gains  # its multiplier is y
        objective = self.ay * cp.log_sum_exp(gains / self.ay) - self.ax * cp.sum(cp.entr(x)) if self.ay else gains
        problem = cp.Problem(cp.Minimize(objective), [reply, cp.sum(x) == 1])
        problem.solve(solver=cp.CLARABEL)
        return problem, distribution(x.value), distribution(reply.dual_value)

    def gap(self, x: Array, y: Array) -> float:
        return soft_maximum(x @ self.a, self.ay) - self.ax * entropy(x) + soft_maximum(-self.a @ y, self.ax) - self.ay * entropy(y)


class Process:
    """Equation 18, in which y has a row for each state and action."""

    def __init__(self, case: dict[str, Any]) -> None:
        self.states, statistics = case["size"], np.array(case["statistics"])
        pairs = len(statistics) // (self.states + 1)
        self.owner = np.repeat(np.eye(self.states), pairs // self.states, axis=0)
        self.flow, self.r = statistics[:-pairs].reshape(pairs, -1) - self.owner, statistics[-pairs:]
        self.ax, self.ay, self.box = case["weights"]["x"], case["weights"]["y"], case["box"]
        self.low, self.high = case["tau"] ** -0.5 / self.states, case["tau"] ** 0.5 / self.states

    def solve(self) -> tuple[Any, Array, Array]:
        y, imbalance = cp.Variable(len(self.r)), cp.Variable(self.states)
        balance, shares = imbalance == self.flow.T @ y, self.owner.T @ y  # the first's multiplier is x
        objective = self.r @ y + self.ay * cp.sum(cp.entr(y)) - cp.sum(cp.huber(imbalance, self.ax * self.box)) / (2 * self.ax)
        problem = cp.Problem(cp.Maximize(objective), [balance, cp.sum(y) == 1, shares >= self.low, shares <= self.high])
        problem.solve(solver=cp.CLARABEL)
        return problem, np.clip(balance.dual_value, -self.box, self.box), distribution(y.value)

    def gap(self, x: Array, y: Array) -> float:
        scores = np.array([soft_maximum(row, self.ay) for row in (self.r + self.flow @ x).reshape(self.states, -1)])
        logits = (scores - scores.max()) / self.ay
        below, above = logits.min(), np.log(self.states) + 1
        for _ in range(100):  # the best shares are exp(logits - shift), clipped so that they sum to 1
            shift = (below + above) / 2
            shares = np.exp(np.clip(logits - shift, np.log(self.low), np.log(self.high)))
            below, above = (shift, above) if shares.sum() > 1 else (below, shift)
        upper = self.ax * x @ x / 2 + shares @ scores + self.ay * entropy(shares)
        imbalance = y @ self.flow
        reply = np.clip(-imbalance / self.ax, -self.box, self.box)
        return float(upper - (self.ax * reply @ reply / 2 + reply @ imbalance + self.r @ y + self.ay * entropy(y)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    case = json.loads(arguments.problem.read_text())
    saddle = Game(case) if case["kind"] == "game" else Process(case)
    times = []
    for _ in range(arguments.rounds):
        clock, processor = time.perf_counter(), time.process_time()
        problem, x, y = saddle.solve()
        times.append((time.perf_counter() - clock, time.process_time() - processor, problem.solver_stats.solve_time))
    fastest = dict(zip(("clock", "processor", "solver"), np.min(times, axis=0).tolist(), strict=True))
    ours = saddle.gap(np.array(case["ours"]["x"]), np.array(case["ours"]["y"]))
    print(json.dumps({**fastest, "gap": abs(saddle.gap(x, y)), "our_gap": abs(ours)}))


if __name__ == "__main__":
    main()

"""Fit a Lotka-Volterra model to the Hudson's Bay Company's counts of hare and lynx pelts, 1900 to 1920.

The loss is plain NumPy, with a loop, a helper and writes into an array. s2sad compiles its gradient for SciPy.
"""

import argparse
import timeit
from pathlib import Path

import numpy as np
import scipy.optimize
from matplotlib.figure import Figure

import s2sad

STEPS_PER_YEAR = 50
NAMES = ["hare birth rate", "predation rate", "lynx death rate", "lynx growth rate", "hares in 1900", "lynx in 1900"]
GUESS = np.array([0.5, 0.025, 0.8, 0.025, 30.0, 4.0])


def growth(hares, lynx, rates):
    birth, predation, death, conversion = rates
    return (birth - predation * lynx) * hares, (conversion * hares - death) * lynx


def simulate(parameters, years):
    """The hares and lynx at each step of the classical Runge-Kutta method."""
    rates, dt = parameters[:4], 1.0 / STEPS_PER_YEAR
    states = np.zeros((years * STEPS_PER_YEAR + 1, 2))
    states[0] = parameters[4:]
    for i in range(years * STEPS_PER_YEAR):
        hares, lynx = states[i, 0], states[i, 1]
        h1, l1 = growth(hares, lynx, rates)
        h2, l2 = growth(hares + dt / 2 * h1, lynx + dt / 2 * l1, rates)
        h3, l3 = growth(hares + dt / 2 * h2, lynx + dt / 2 * l2, rates)
        h4, l4 = growth(hares + dt * h3, lynx + dt * l3, rates)
        states[i + 1, 0] = hares + dt / 6 * (h1 + 2 * h2 + 2 * h3 + h4)
        states[i + 1, 1] = lynx + dt / 6 * (l1 + 2 * l2 + 2 * l3 + l4)
    return states


def loss(log_parameters, pelts):
    """Squared log residuals. Fitting logarithms keeps the parameters positive and on one scale."""
    states = simulate(np.exp(log_parameters), len(pelts) - 1)
    return np.sum((np.log(states[::STEPS_PER_YEAR]) - np.log(pelts)) ** 2)


def read_pelts():
    """The years, and a row of hares and lynx for each, in thousands."""
    years, lynx, hares = np.loadtxt(Path(__file__).with_name("lynx_hare.csv"), delimiter=",", unpack=True)
    return years, np.column_stack([hares, lynx])


def fit(value_and_gradient, pelts):
    return scipy.optimize.minimize(value_and_gradient, np.log(GUESS), args=(pelts,), jac=True, method="BFGS")


def compare_with_differences(value_and_gradient, pelts):
    point = np.log(GUESS)
    ways = {
        "s2sad": lambda: value_and_gradient(point, pelts)[1],
        "finite differences": lambda: scipy.optimize.approx_fprime(point, loss, 1e-8, pelts),
    }
    print("\nOne gradient, at the first guess:")
    for name, gradient in ways.items():
        seconds = min(timeit.repeat(gradient, number=1, repeat=20))
        print(f"  {name:20}{1e3 * seconds:8.3f} ms  {np.array2string(gradient(), precision=4, suppress_small=True)}")


def save_plot(path, years, pelts, parameters):
    states = simulate(parameters, len(years) - 1)
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for i, animal in enumerate(["hares", "lynx"]):
        axes.plot(years, pelts[:, i], "o", color=f"C{i}", label=f"{animal}, counted")
        axes.plot(np.linspace(years[0], years[-1], len(states)), states[:, i], color=f"C{i}", label=f"{animal}, model")
    axes.set(xlabel="year", ylabel="thousands of pelts", xticks=years[::5], ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=150)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=Path(__file__).with_suffix(".png"), help="where to save the plot")
    plot = parser.parse_args().plot
    if not plot.parent.is_dir():
        parser.error(f"there is no folder {plot.parent} for the plot")

    years, pelts = read_pelts()
    value_and_gradient = s2sad.value_and_grad(loss, jit=True)
    print(value_and_gradient.source(np.log(GUESS), pelts))
    print(value_and_gradient.explain(np.log(GUESS), pelts))

    result = fit(value_and_gradient, pelts)
    if not result.success:
        raise SystemExit(f"The fit did not converge: {result.message}")
    print(f"\nThe fit, after {result.nfev} gradients:\n  {'loss':20}{result.fun:.5f}")
    for name, value in zip(NAMES, np.exp(result.x), strict=True):
        print(f"  {name:20}{value:#.4g}")

    compare_with_differences(value_and_gradient, pelts)
    save_plot(plot, years, pelts, np.exp(result.x))
    print(f"\nThe plot is in {plot}")


if __name__ == "__main__":
    main()

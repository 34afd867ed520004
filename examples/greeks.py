"""The Greeks of a European call: differentiate two pricers, and compare with Black and Scholes's closed forms."""

import math

import numpy as np
from scipy.stats import norm

import s2sad

STRIKE, PATHS, STEPS = 105.0, 200_000, 12


def formula(spot, volatility, rate, expiry):
    spread = volatility * math.sqrt(expiry)
    d1 = (math.log(spot / STRIKE) + rate * expiry) / spread + spread / 2
    return spot * norm.cdf(d1) - STRIKE * math.exp(-rate * expiry) * norm.cdf(d1 - spread)


def monte_carlo(spot, volatility, rate, expiry):
    rng, dt = np.random.default_rng(0), expiry / STEPS
    prices = np.full(PATHS, spot)
    for _ in range(STEPS):
        prices *= np.exp((rate - volatility**2 / 2) * dt + volatility * math.sqrt(dt) * rng.standard_normal(PATHS))
    return math.exp(-rate * expiry) * np.mean(np.maximum(prices - STRIKE, 0))


def greeks(pricer, *market):
    delta, vega, rho, slope = s2sad.grad(pricer, ("spot", "volatility", "rate", "expiry"))(*market)
    return {"delta": delta, "vega": vega, "rho": rho, "theta": -slope}


def closed_forms(spot, volatility, rate, expiry):
    spread = volatility * math.sqrt(expiry)
    d1 = (math.log(spot / STRIKE) + rate * expiry) / spread + spread / 2
    exercise = STRIKE * math.exp(-rate * expiry) * norm.cdf(d1 - spread)
    return {
        "delta": norm.cdf(d1),
        "vega": spot * norm.pdf(d1) * math.sqrt(expiry),
        "rho": expiry * exercise,
        "theta": -spot * norm.pdf(d1) * spread / (2 * expiry) - rate * exercise,
        "gamma": norm.pdf(d1) / (spot * spread),
    }


market = 100.0, 0.2, 0.05, 1.5
known, exact, simulated = closed_forms(*market), greeks(formula, *market), greeks(monte_carlo, *market)
# Monte Carlo gives no gamma this way: each path's payoff is piecewise linear in the spot, so its curvature is 0.
exact["gamma"] = s2sad.grad(s2sad.grad(formula))(*market)

print("       closed form  grad(formula)  grad(monte_carlo)")
for name in known:
    print(f"{name:6}{known[name]:12.6f}{exact[name]:15.6f}" + (f"{simulated[name]:19.3f}" if name in simulated else ""))

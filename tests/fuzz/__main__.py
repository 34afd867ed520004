"""Check random programs, in rounds that each have a seed of their own."""

import argparse
import itertools
import os
import traceback
from collections import Counter

from fuzz.faults import FAULTS, noticed
from fuzz.search import EXTRAS, NATIVE, search

parser = argparse.ArgumentParser("tools/fuzz", description=__doc__)
parser.add_argument("count", type=int, help="how many programs must hold")
parser.add_argument("--seed", type=int, default=0, help="that of the first round")
parser.add_argument("--jit", action="store_true", help="also check each program under jit=True")
parser.add_argument("--no-shrink", action="store_true", help="report a failure as it was found")
parser.add_argument("--faults", action="store_true", help="break s2sad in ten ways, each of which must be noticed")
options = parser.parse_args()
os.environ["S2SAD_CACHE"] = "off"

if options.faults:
    if failure := noticed(None, options.count):
        raise SystemExit(f"the search fails with nothing broken: {failure}")
    missed = 0
    for fault in FAULTS:
        missed += not (failure := noticed(fault, options.count))
        print(f"{fault}: {failure or 'MISSED'}", flush=True)
    raise SystemExit(bool(missed))

total, failures, length = Counter(), 0, 30 if options.jit else 200
for start in itertools.count(options.seed):
    missing = options.count - total["compiled and general"] - total["general only"]
    if missing <= 0 or failures > options.count // length:
        break
    try:
        total += search(min(length, missing + 10), start, NATIVE if options.jit else EXTRAS, not options.no_shrink)
        print(f"after seed {start}: {dict(total)}", flush=True)
    except Exception as error:
        failures += 1
        print(f"seed {start} fails:", "".join(traceback.format_exception(error, limit=-3)), flush=True)
raise SystemExit(bool(failures))

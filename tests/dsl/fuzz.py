"""Fuzzes both parsers for longer than CI can: `python -m tests.dsl.fuzz CPU_SECONDS FOLDER [FIRST_SEED]`.

Each distinct failure's spec is left in the folder, with its traceback beside it.
"""

import itertools
import random
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fishmodel.dsl import convert
from fishmodel.errors import InputError
from tests.dsl.generators import mutate, valid_spec
from tests.dsl.test_golden import BAD, GOOD
from tests.dsl.test_properties import assert_read_or_diagnosed

SLOW_SECONDS = 2


def mutants(seed, folder):
    """Of a generated spec or a golden one. Each may be the parent of the next."""
    rng, original = random.Random(seed), folder / "original.yaml"
    original.write_text(valid_spec(rng), encoding="utf-8")
    source, syntax = rng.choice([original, rng.choice(GOOD), rng.choice(GOOD + BAD)]), ("yaml", "fish")[seed % 2]
    text = source.read_text(encoding="utf-8", errors="replace")
    if source.suffix != f".{syntax}" or rng.random() < 0.5:
        with suppress(InputError):
            text = convert(source, syntax)
    for _ in range(20):
        yield syntax, (mutant := mutate(rng, text))
        text = mutant if rng.random() < 0.05 else text


def main(seconds, folder, first):
    folder.mkdir(parents=True, exist_ok=True)
    tried, failures = Counter(), set()
    for seed in itertools.takewhile(lambda _: time.process_time() < seconds, itertools.count(first)):
        for syntax, text in mutants(seed, folder):
            path, start = folder / f"mutant.{syntax}", time.process_time()
            path.write_text(text, encoding="utf-8")
            tried[syntax] += 1
            try:
                assert_read_or_diagnosed(path)
                assert time.process_time() - start < SLOW_SECONDS
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                if (kind := (syntax, place.filename, place.lineno, str(error)[-40:])) not in failures:
                    failures.add(kind)
                    path.rename(folder / f"failure{len(failures)}.{syntax}")
                    (folder / f"failure{len(failures)}.txt").write_text(traceback.format_exc(), encoding="utf-8")
        (folder / "progress.txt").write_text(f"{dict(tried)} in {time.process_time():.0f} CPU seconds\n")
    print(f"{dict(tried)} mutants, {len(failures)} distinct failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 0))

"""Compiles the kernels before the tests, whose first dozen processes would otherwise all do so at once."""

import herdless
from benchmarks.harness.workload import Shape, generate, published_form

if __name__ == "__main__":
    ratings = published_form(generate(Shape().times(0.01)).drop_nulls())
    herdless.score(ratings)
    herdless.recommend(ratings)

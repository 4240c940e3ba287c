"""Tasks for language models: aligned prompts with a counterfactual, an answer and a distractor."""

import csv
import random
import sys
from functools import partial
from typing import NamedTuple

# The 26 heads of Wang et al. 2022, "Interpretability in the Wild" (arXiv:2211.00593).
PUBLISHED = {
    *((2, 2), (4, 11), (0, 1), (0, 10), (3, 0), (5, 5), (5, 8), (5, 9), (6, 9), (7, 3), (7, 9)),
    *((8, 6), (8, 10), (9, 6), (9, 9), (10, 0), (10, 7), (11, 10), (9, 0), (9, 7), (10, 1)),
    *((10, 2), (10, 6), (10, 10), (11, 2), (11, 9)),
}
TEMPLATES = (
    "When {0} and {1} walked into the {place}, {2} handed a {thing} to",
    "After {0} and {1} met at the {place}, {2} passed a {thing} to",
    "While {0} and {1} waited in the {place}, {2} offered a {thing} to",
    "Once {0} and {1} got to the {place}, {2} gave a {thing} to",
)
NAMES = (
    *("Alice", "Anna", "Clara", "Emma", "Grace", "Helen", "Julia", "Laura", "Lucy", "Sarah"),
    *("Adam", "Brian", "David", "Eric", "Frank", "Henry", "Kevin", "Mark", "Oscar", "Peter"),
)
PLACES = "bakery", "garden", "harbor", "kitchen", "library", "market", "museum", "station"
THINGS = "book", "coin", "hat", "key", "letter", "map", "pencil", "ticket"
EVENTS = "war", "siege", "voyage", "famine", "treaty", "dispute", "journey", "reign"


class Task(NamedTuple):
    prompts: tuple[str, ...]
    counterfactuals: tuple[str, ...]
    answers: tuple[str, ...]
    distractors: tuple[str, ...]


def indirect_object(count: int, seed: int, tokenizer=None) -> Task:
    """The counterfactual has three unrelated names."""
    draw, rows = random.Random(seed), []
    names = [own for own in NAMES if not tokenizer or len(tokenizer.tokenize(f" {own}")) == 1]
    for row in range(count):
        receiver, giver, *unrelated = draw.sample(names, 5)
        template = draw.choice(TEMPLATES)
        fill = partial(template.format, place=draw.choice(PLACES), thing=draw.choice(THINGS))
        pair = (giver, receiver) if row % 2 else (receiver, giver)
        rows.append((fill(*pair, giver), fill(*unrelated), f" {receiver}", f" {giver}"))
    return Task(*zip(*rows, strict=True))


def greater_than(count: int, seed: int, tokenizer) -> Task:
    """An end five years after the start, against one five years before it."""
    draw, rows = random.Random(seed), []
    while len(rows) < count:
        century, year = draw.randrange(11, 18), draw.randrange(15, 90)
        if all(tokenizer.tokenize(f" {century}{own:02}")[1:] == [f"{own:02}"] for own in (year, 1)):
            start = f"The {draw.choice(EVENTS)} lasted from the year {century}"
            texts = (f"{start}{own:02} to the year {century}" for own in (year, 1))
            rows.append((*texts, str(year + 5), str(year - 5)))
    return Task(*zip(*rows, strict=True))


if __name__ == "__main__":
    header = "prompt", "counterfactual", "answer", "distractor"
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [header, *zip(*indirect_object(64, 0), strict=True)]
    )

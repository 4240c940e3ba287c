"""A small pipeline with awkward names, and a reader for the pages made about it."""

import re
from functools import cache
from html.parser import HTMLParser
from itertools import product
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

SCRIPT, FORMULA, MATHS = "<script>alert(1)</script>", "=cmd()", "$x^$"
JOBS = [FORMULA, MATHS, "<img src=x onerror=alert(2)>"]
TABLE = pd.DataFrame(
    product(range(8), range(6), JOBS, range(2)), columns=[SCRIPT, FORMULA, MATHS, "sex"]
)
GOOD, BAD = "<b>good", "$bad^$"


@cache
def pipeline():
    """It reads every column but `sex`."""
    good = (TABLE[SCRIPT] + 3 * (TABLE[MATHS] == FORMULA) > TABLE[FORMULA] + 2) | (
        TABLE[SCRIPT] > 6
    )
    encode = make_column_transformer((OneHotEncoder(), [MATHS]), remainder="passthrough")
    model = make_pipeline(encode, DecisionTreeClassifier(random_state=0))
    return model.fit(TABLE, np.where(good, GOOD, BAD))


class _Tree(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("page")]

    def handle_starttag(self, tag, attributes):
        closes = {"td": ("td", "th"), "th": ("td", "th"), "tr": ("td", "th", "tr")}.get(tag, ())
        while self.open[-1].tag in closes:
            self.open.pop()
        element = SubElement(self.open[-1], tag, {key: own or "" for key, own in attributes})
        self.open += [element] * (tag not in ("meta", "link", "input"))

    def handle_endtag(self, tag):
        while self.open.pop().tag != tag:
            pass

    def handle_data(self, data):
        SubElement(self.open[-1], "text").text = data


def parse(html):
    tree = _Tree()
    tree.feed(html)
    return tree.open[0]


def words(element):
    return re.sub(r"\s+", " ", " ".join(element.itertext())).strip()


def lines(element):
    return "".join(element.find(".//div[@class='lines']").itertext()).splitlines()


class Page:
    def __init__(self, path):
        self.root = parse(path.read_text(encoding="utf-8"))

    def section(self, name):
        return self.root.find(f".//section[@id='{name}']")

    def says(self, name):
        return words(self.section(name))

    def rows(self, name):
        return [[*row] for row in self.section(name).findall(".//tbody/tr")]

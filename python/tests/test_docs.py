"""Runs the manual's examples, in order, as one session."""

import doctest
import re

from conftest import ROOT

MANUAL = ROOT / "docs" / "python.md"
WITHOUT_SPARK, WITH_SPARK = MANUAL.read_text().split("\n## Spark\n")


def run_examples(text: str, **names: object) -> None:
    source = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(source, names, MANUAL.name, None, None)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert (results.failed, results.attempted > 0) == (0, True)


def test_python_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    run_examples(WITHOUT_SPARK)


def test_spark_examples(monkeypatch, spark):
    monkeypatch.chdir(ROOT)
    run_examples(WITH_SPARK, spark=spark)

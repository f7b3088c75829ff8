"""The samples keep the faults that their task list, the README and --demo rely on."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest

from tests.support.cli import ROOT


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(ROOT / "workspace", tmp_path / "workspace")


def python(folder, *arguments):
    return subprocess.run([sys.executable, "-B", *arguments], cwd=folder, capture_output=True, text=True)


def mend(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


def test_the_calculator_has_two_syntax_errors_and_one_logic_fault(samples):
    path = samples / "python-examples/calculator.py"
    for line, ending in [("def subtract(a, b)", ":"), ("    return (a * b", ")")]:
        with pytest.raises(SyntaxError):
            runpy.run_path(path)
        mend(path, line, line + ending)
    assert runpy.run_path(path)["divide"](7, 2) == 3
    mend(path, "    return a // b", "    return a / b")
    answers = [python(path.parent, path.name, "7", symbol, "2").stdout.strip() for symbol in "+-x/"]
    assert answers == ["9.0", "5.0", "14.0", "3.5"]
    assert "Cannot divide by zero" in python(path.parent, path.name, "7", "/", "0").stderr


def test_one_line_mends_the_failing_test_of_the_analyser(samples):
    folder = samples / "python-examples"
    assert "FAILED (failures=1)" in python(folder, "-m", "unittest").stderr
    mend(folder / "data_analyzer.py", "ordered = list(", "ordered = sorted(")
    assert python(folder, "-m", "unittest").returncode == 0


@pytest.mark.parametrize("script", ["sales_report.py", "monthly_chart.py"])
def test_the_reports_work_on_clean_rows_only(samples, script):
    folder = samples / "data-analysis"
    assert "ValueError" in python(folder, script).stderr
    rows = (folder / "sales_data.csv").read_text().splitlines(keepends=True)
    (folder / "clean.csv").write_text("".join(rows[:2]))
    assert "98.00" in python(folder, script, "clean.csv").stdout


def test_the_task_list_names_real_files(samples):
    paths = re.findall(r"[\w-]+/[\w-]+\.\w+", (samples / "README.md").read_text())
    assert paths
    assert [path for path in paths if not (samples / path).is_file()] == []

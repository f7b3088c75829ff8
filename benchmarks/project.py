"""The 12-file git project that every product works in, with one bug and a test that shows it."""

import shutil
import subprocess
from pathlib import Path

MODULES = "audit billing catalog coupons customers invoices orders shipping stock".split()  # noqa: SIM905
BUGGY_FILE = "shop/prices.py"
BUG, FIX = "price + price * percent", "price - price * percent"
TEST_COMMAND = "python3 -m unittest -q test_prices 2>&1"
TEST_PASSED = r"Ran 1 test in [\d.]+s(\\r|\\n|\s)+OK"

_PRICES = f'''"""Prices."""


def discounted(price, percent):
    return {BUG} / 100
'''
_TEST = """import unittest

from shop.prices import discounted


class PricesTest(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(discounted(200, 10), 180)
"""


def module_path(name: str) -> str:
    return f"shop/{name}.py"


def module_mark(name: str) -> str:
    """Words that stand only at the end of that module."""
    return f"end of the {name} module"


def create(root: Path, env: dict[str, str]) -> None:
    """Make the project afresh, committed."""
    files = {"README.md": "# Shop\n\nA small shop.\n", BUGGY_FILE: _PRICES, "test_prices.py": _TEST}
    for name in MODULES:
        functions = "".join(f"def {name}_{n}(items):\n    return sum(items) + {n}\n\n\n" for n in range(20))
        files[module_path(name)] = f"{functions}# {module_mark(name)}\n"
    if root.exists():
        shutil.rmtree(root)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=root, env=env, check=True)


def is_fixed(root: Path) -> bool:
    return (root / BUGGY_FILE).read_text() == _PRICES.replace(BUG, FIX)

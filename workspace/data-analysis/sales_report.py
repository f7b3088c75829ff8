"""Print revenue by region: python sales_report.py [FILE]"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

DATA = Path(__file__).with_name("sales_data.csv")


def load_orders(path=DATA):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def revenue(order):
    return int(order["quantity"]) * float(order["unit_price"])


def revenue_by(orders, key):
    totals = defaultdict(float)
    for order in orders:
        totals[key(order)] += revenue(order)
    return dict(totals)


if __name__ == "__main__":
    totals = revenue_by(load_orders(*sys.argv[1:]), lambda order: order["region"])
    for region, total in sorted(totals.items()):
        print(f"{region:<8}{total:>12,.2f}")

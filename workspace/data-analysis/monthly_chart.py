"""Draw revenue by month as text: python monthly_chart.py [FILE]"""

import sys
from datetime import date

from sales_report import load_orders, revenue_by

WIDTH = 40


def month(order):
    return date.fromisoformat(order["date"]).strftime("%b %Y")


if __name__ == "__main__":
    totals = revenue_by(load_orders(*sys.argv[1:]), month)
    best = max(totals.values())
    for name, total in sorted(totals.items()):
        print(f"{name}  {'#' * round(WIDTH * total / best):<{WIDTH}}  {total:,.2f}")

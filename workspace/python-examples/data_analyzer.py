"""Summary statistics for a list of numbers: python data_analyzer.py 4 8 15 16 23 42"""

import math
import sys


class DataAnalyzer:
    def __init__(self, values):
        self.values = list(values)
        if not self.values:
            raise ValueError("There are no values to analyse")

    def mean(self):
        return sum(self.values) / len(self.values)

    def median(self):
        ordered = list(self.values)
        middle = len(ordered) // 2
        if len(ordered) % 2:
            return ordered[middle]
        return (ordered[middle - 1] + ordered[middle]) / 2

    def deviation(self):
        """The population standard deviation."""
        mean = self.mean()
        return math.sqrt(sum((value - mean) ** 2 for value in self.values) / len(self.values))

    def outliers(self, deviations=2):
        mean, limit = self.mean(), deviations * self.deviation()
        return [value for value in self.values if abs(value - mean) > limit]

    def summary(self):
        return {
            "count": len(self.values),
            "mean": self.mean(),
            "median": self.median(),
            "deviation": self.deviation(),
        }


if __name__ == "__main__":
    for name, figure in DataAnalyzer(map(float, sys.argv[1:])).summary().items():
        print(f"{name:>10}: {figure:g}")

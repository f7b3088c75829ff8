import unittest

from data_analyzer import DataAnalyzer


class DataAnalyzerTest(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(DataAnalyzer([2, 4, 9]).mean(), 5)

    def test_median_of_an_odd_count(self):
        self.assertEqual(DataAnalyzer([9, 1, 5]).median(), 5)

    def test_median_of_an_even_count(self):
        self.assertEqual(DataAnalyzer([1, 2, 4, 10]).median(), 3)

    def test_deviation(self):
        self.assertEqual(DataAnalyzer([2, 4, 4, 4, 5, 5, 7, 9]).deviation(), 2)

    def test_outliers(self):
        self.assertEqual(DataAnalyzer([10, 11, 9, 90, 10, 12, 8]).outliers(), [90])

    def test_no_values(self):
        with self.assertRaises(ValueError):
            DataAnalyzer([])


if __name__ == "__main__":
    unittest.main()

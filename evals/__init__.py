"""Measure how well a model solves tasks through Agent Code: python -m evals --help"""

"""Measurements of Agent Code, alone and beside other agents."""

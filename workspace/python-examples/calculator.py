"""A command-line calculator: python calculator.py 7 / 2"""

import sys


def add(a, b):
    return a + b


def subtract(a, b)
    return a - b


def multiply(a, b):
    return (a * b


def divide(a, b):
    if b == 0:
        raise ValueError("Cannot divide by zero")
    return a // b


OPERATIONS = {"+": add, "-": subtract, "x": multiply, "/": divide}


def main(arguments):
    if len(arguments) != 3 or arguments[1] not in OPERATIONS:
        sys.exit("usage: calculator.py NUMBER {+,-,x,/} NUMBER")
    left, symbol, right = arguments
    try:
        print(OPERATIONS[symbol](float(left), float(right)))
    except ValueError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])

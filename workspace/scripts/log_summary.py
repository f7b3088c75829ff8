"""List the slowest requests and count the server errors in a log: python log_summary.py access.log"""

import sys


def parse(line):
    time, method, path, status, duration = line.split()
    return {"time": time, "request": f"{method} {path}", "status": int(status), "ms": duration[:-2]}


def main(path):
    with open(path, encoding="utf-8") as file:
        entries = [parse(line) for line in file]
    print("Slowest requests:")
    for entry in sorted(entries, key=lambda entry: entry["ms"], reverse=True)[:3]:
        print(f"{entry['ms']:>6} ms  {entry['request']}")
    print("Server errors:", sum(entry["status"] > 500 for entry in entries))


if __name__ == "__main__":
    main(sys.argv[1])

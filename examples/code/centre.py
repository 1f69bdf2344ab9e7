import sys


def centre(numbers):
    # The names and the comments differ, and the structure does not.
    row = sorted(numbers)
    half = len(row) // 2
    if len(row) % 2:
        return row[half]
    return (row[half - 1] + row[half]) / 2


print(centre([float(word) for word in sys.argv[1:]]))

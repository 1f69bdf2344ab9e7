from collections import Counter


def commonest(text, count=3):
    words = Counter(word.lower() for word in text.split())
    for word, times in words.most_common(count):
        print(f"{word}: {times}")

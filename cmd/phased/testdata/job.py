"""The job of job.c, in Python."""
import json
import random
import re
import sys
import time

random.seed(1)
orders = [{"id": i, "buyer": f"buyer{random.randrange(10**6)}@example.com"} for i in range(1000)]
text = json.dumps(orders)


def encode(units):
    for _ in range(units):
        json.loads(json.dumps(orders))


def sort_once():
    for _ in range(3):
        sorted(orders, key=lambda order: order["buyer"][::-1])


def check_order():
    sort_once()


def sort(units, checks):
    for i in range(units):
        sort_once()
        for _ in range((i + 1) * checks // units - i * checks // units):
            check_order()


def fetch(ms):
    time.sleep(ms / 1000)


def match(units):
    for _ in range(units):
        re.findall(r"[a-z]+\d+@[a-z]+\.(com|org)", text)


def checksum(units):
    for _ in range(units):
        total = 0
        for letter in text[:12000]:
            total = (31 * total + ord(letter)) % 65521


def main(rounds, change, percent):
    def extra(name, amount):
        return amount * percent // 100 if change == name else 0

    units, ms = 800 // rounds, 800 // rounds
    for _ in range(rounds):
        encode(units)
        sort(units + extra("more", units), extra("call", units))
        fetch(ms + extra("wait", ms))
        match(units)
        checksum(units)


main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

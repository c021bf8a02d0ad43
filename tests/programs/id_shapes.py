"""Generators of session ids, sound and flawed. Each takes a seeded Random and the id's number."""

import base64
import hashlib
import string
import time
import uuid
from urllib.parse import quote

BASE62 = string.digits + string.ascii_lowercase + string.ascii_uppercase
CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
PAST = 1_700_000_000  # 2023-11-14


def in_digits(number, digits, width=1):
    text = ""
    while number or len(text) < width:
        number, digit = divmod(number, len(digits))
        text = digits[digit] + text
    return text


def hex_of(random, size):
    return random.randbytes(size).hex()


def base64_of(data):
    return base64.b64encode(data).decode()


def uuid4(random):
    return str(uuid.UUID(int=random.getrandbits(128), version=4))


def uuid7(random, milliseconds):
    return f"{milliseconds >> 16:08x}-{milliseconds & 0xFFFF:04x}-7{uuid4(random)[15:]}"


def congruential(multiplier, increment, modulus, steps):
    """The state after so many steps from a fixed seed."""
    power = pow(multiplier, steps, modulus * (multiplier - 1))
    return (power * 12345 + increment * (power - 1) // (multiplier - 1)) % modulus


def words(multiplier, increment, modulus, number, count, form):
    steps = range(number * count + 1, (number + 1) * count + 1)
    return "".join(form % congruential(multiplier, increment, modulus, step) for step in steps)


def reordered(ids, random, clients=100):
    """The order in which so many clients might get them."""
    arrivals = sorted((i + random.uniform(0, clients), each) for i, each in enumerate(ids))
    return [each for _, each in arrivals]


def sample(shape, random, count=1000):
    return [shape(random, number) for number in range(count)]


# With the bits that each holds.
SOUND = {
    "hex": (lambda r, _: hex_of(r, 32), 256),
    "hex of just enough bits": (lambda r, _: hex_of(r, 8).upper(), 64),
    "hex without leading zeros": (lambda r, _: f"{r.getrandbits(128):x}", 128),
    "uuid4": (lambda r, _: uuid4(r), 122),
    "uuid4 in base64": (lambda r, _: base64_of(uuid4(r).encode()), 122),
    "padded base64": (lambda r, _: base64_of(r.randbytes(16)), 128),
    "base64url": (lambda r, _: base64.urlsafe_b64encode(r.randbytes(20)).decode()[:-1], 160),
    "url-encoded base64": (lambda r, _: quote(base64_of(r.randbytes(16)), safe=""), 128),
    "base64 of any length": (lambda r, _: base64_of(r.randbytes(r.randint(16, 18))), 134),
    "base62": (lambda r, _: "".join(r.choices(BASE62, k=22)), 131),
    "base62 of any length": (lambda r, _: "".join(r.choices(BASE62, k=r.randint(20, 27))), 122),
    "number in base62": (lambda r, _: in_digits(r.getrandbits(128), BASE62, 22), 128),
    "decimal": (lambda r, _: "".join(r.choices(string.digits, k=30)), 100),
    "number in decimal": (lambda r, _: str(r.getrandbits(128)), 128),
    "64 bits in decimal": (lambda r, _: str(r.getrandbits(64)), 64),
    "prefix and suffix": (lambda r, _: f'"sess_{hex_of(r, 16)}.node1"', 128),
    "prefix like a time": (lambda r, _: f"6553f1{hex_of(r, 16)}", 128),
    "nodes in turn": (lambda r, n: f"{hex_of(r, 16)}.{['alpha', 'beta', 'beta'][n % 3]}", 128),
    "signed": (lambda r, _: quote(f"s:{hex_of(r, 12)}.{base64_of(r.randbytes(12))}"), 192),
}

# With the check that each must fail.
FLAWED = {
    "counter": (lambda _, n: str(n + 1), "counters"),
    "counter in hex": (lambda _, n: f"{n + 0xABC123:032x}", "counters"),
    "counter in base64": (lambda _, n: base64_of((n + 9**30).to_bytes(16)), "counters"),
    "counter in steps": (lambda _, n: str(10**25 + n * 7919), "counters"),
    "counter amid randomness": (lambda r, n: f"{hex_of(r, 8)}{n:04x}{hex_of(r, 8)}", "counters"),
    "counter in base64 text": (lambda _, n: base64_of(b"user=ada;number=%d" % n), "counters"),
    "seconds": (lambda r, n: f"{PAST + n // 50}-{hex_of(r, 16)}", "timestamps"),
    "milliseconds": (lambda r, n: f"{PAST * 1000 + n * 3}{r.randrange(10**4):04}", "timestamps"),
    "microseconds": (lambda r, n: f"{PAST * 10**6 + n * 900 + r.randrange(900):x}", "timestamps"),
    "the present": (lambda r, _: f"{int(time.time()) - r.randrange(9)}{uuid4(r)}", "timestamps"),
    "calendar": (lambda r, n: f"{hex_of(r, 9)}2024031512{n // 60:02}{n % 60:02}", "timestamps"),
    "uuid7": (lambda r, n: uuid7(r, PAST * 1000 + n), "timestamps"),
    "ulid": (
        lambda r, n: in_digits((PAST * 1000 + n) << 80 | r.getrandbits(80), CROCKFORD, 26),
        "timestamps",
    ),
    "hash of a small seed": (lambda r, _: hashlib.sha256(r.randbytes(2)).hexdigest(), "repeats"),
    "half from a small seed": (
        lambda r, _: hex_of(r, 16) + hashlib.sha256(r.randbytes(2)).hexdigest()[:16],
        "repeats",
    ),
    "one uneven position": (
        lambda r, _: hex_of(r, 8) + r.choice("0123456789abcdef000") + hex_of(r, 8),
        "bias by position",
    ),
    "modulo bias": (
        lambda r, _: "".join(BASE62[byte % 62] for byte in r.randbytes(32)),
        "bias by position",
    ),
    "one uneven bit": (
        lambda r, _: f"{r.getrandbits(128) | (r.random() < 0.25) << 70:032x}",
        "bias by bit",
    ),
    "lcg for each character": (
        lambda _, n: "".join(
            BASE62[congruential(69069, 1, 2**32, n * 24 + i) % 62] for i in range(24)
        ),
        "bias by bit",
    ),
    "copied half": (lambda r, _: hex_of(r, 12) * 2, "linked positions"),
    "lcg of 128 bits": (
        lambda _, n: words(0x2360ED051FC65DA44385DF649FCCF645, 1, 2**128, n, 1, "%032x"),
        "serial correlation",
    ),
    "lcg of 32 bits": (
        lambda _, n: words(1664525, 1013904223, 2**32, n, 4, "%08x"),
        "serial correlation",
    ),
    "lcg with a prime modulus": (
        lambda _, n: words(48271, 0, 2**31 - 1, n, 4, "%08x"),
        "serial correlation",
    ),
}

"""Prints src/codec/common/powers.c: the leading 128 bits of each power of ten a double can need."""

LEAST, MOST = -342, 324


def leading_bits(exponent: int) -> int:
    power: int = 10 ** abs(exponent)
    if exponent < 0:
        return (1 << (127 + power.bit_length())) // power
    return (power << 128) >> power.bit_length()


def source() -> str:
    words = [divmod(leading_bits(exponent), 1 << 64) for exponent in range(LEAST, MOST + 1)]
    cells = [f"{{0x{high:016x}, 0x{low:016x}}}," for high, low in words]
    rows = "".join("    " + " ".join(cells[at : at + 2]) + "\n" for at in range(0, len(cells), 2))
    return (
        '/* Written by scripts/powers.py. */\n#include "codec/common/powers.h"\n\n'
        f"const struct wide tai_powers_of_ten[MAX_POWER - MIN_POWER + 1] = {{\n{rows}}};\n"
    )


if __name__ == "__main__":
    print(source(), end="")

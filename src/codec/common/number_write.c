/*
 * Writing numbers. The shortest digits are found by Giulietti's method, Schubfach: scale the value
 * and the two ends of its rounding interval by one power of ten, and see which decimals lie inside.
 */
#include "codec/common/number.h"

#define HUNDRED_MILLION 100000000U

/* digits * 10^power */
struct decimal {
    uint64_t digits;
    int power;
};

static ALWAYS_INLINE uint8_t *put_eight(uint8_t *out, uint64_t number)
{
    store_le64(out, number_spread((uint32_t)number) + EACH_BYTE('0'));
    return out + 8;
}

uint8_t *tai_number_put_long(uint8_t *out, uint64_t number)
{
    uint64_t upper = number / HUNDRED_MILLION;
    if (upper < 10)
        *out++ = (uint8_t)('0' + upper);
    else if (upper < HUNDRED_MILLION)
        out = number_put_short(out, (uint32_t)upper);
    else
        out = put_eight(number_put_short(out, (uint32_t)(upper / HUNDRED_MILLION)),
                        upper % HUNDRED_MILLION);
    return put_eight(out, number % HUNDRED_MILLION);
}

/* Returns the integer part of the product, made odd if there is a fraction. */
static ALWAYS_INLINE uint64_t scaled(struct wide scale, uint64_t number)
{
    struct wide product = wide_product(scale.high, number);
    product.high +=
        __builtin_add_overflow(product.low, wide_product(scale.low, number).high, &product.low);
    return product.high | (product.low > 1);
}

/*
 * Converts mantissa * 2^exponent. `is_lopsided`: at a power of two, the lower neighbor is nearer.
 */
static ALWAYS_INLINE struct decimal shortest(uint64_t mantissa, int exponent, bool is_lopsided)
{
    int power = (exponent * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    int shift = exponent + power_in_bits(-power) + 1;
    struct wide scale = tai_powers_of_ten[-power - MIN_POWER];
    scale.low += power > 0 || -power > LAST_EXACT_POWER;

    /* The unit is a quarter. The interval includes its ends if the mantissa is even. */
    uint64_t value = scaled(scale, 4 * mantissa << shift);
    uint64_t lowest = scaled(scale, (4 * mantissa - 2 + is_lopsided) << shift) + mantissa % 2;
    uint64_t highest = scaled(scale, (4 * mantissa + 2) << shift) - mantissa % 2;

    uint64_t units = value / 4;
    uint64_t tens = units / 10;
    bool ten_below = lowest <= 40 * tens;
    bool ten_above = 40 * tens + 40 <= highest;
    bool below = lowest <= 4 * units;
    bool above = 4 * units + 4 <= highest;
    bool is_nearer_above = value % 4 + units % 2 > 2;
    uint64_t longer = units + (below != above ? above : is_nearer_above);
    uint64_t shorter = (tens + ten_above) * 10;
    return (struct decimal){((units >= 10) & (ten_below != ten_above)) ? shorter : longer, power};
}

/* Writes at most 17 digits. Returns their number without the trailing zeros. */
static ALWAYS_INLINE int put_digits(uint8_t *out, struct decimal *decimal)
{
    while (unlikely(decimal->digits < 1000000000000000)) {
        decimal->digits *= 10;
        decimal->power--;
    }
    bool is_short = decimal->digits < 10000000000000000;
    uint64_t digits = is_short ? decimal->digits * 10 : decimal->digits;
    decimal->power -= is_short;

    uint32_t upper = (uint32_t)(digits / HUNDRED_MILLION);
    uint64_t middle = number_spread(upper % HUNDRED_MILLION);
    uint64_t lower = number_spread((uint32_t)(digits % HUNDRED_MILLION));
    out[0] = (uint8_t)('0' + upper / HUNDRED_MILLION);
    store_le64(out + 1, middle + EACH_BYTE('0'));
    store_le64(out + 9, lower + EACH_BYTE('0'));
    if (lower)
        return 17 - __builtin_clzll(lower) / 8;
    return middle ? 9 - __builtin_clzll(middle) / 8 : 1;
}

static ALWAYS_INLINE uint8_t *put_decimal(uint8_t *out, struct decimal decimal)
{
    int count = put_digits(out + 1, &decimal);
    int point = 17 + decimal.power;
    if (unlikely(point > 21 || point < -5)) {
        out[0] = out[1];
        out[1] = '.';
        out += count + (count > 1);
        memcpy(out, "e-", 2);
        return number_put_short(out + 1 + (point < 1),
                                (uint32_t)(point < 1 ? 1 - point : point - 1));
    }
    if (point <= 0) {
        memmove(out + 2 - point, out + 1, 17);
        for (int i = 0; i < 2 - point; i++)
            out[i] = '0';
        out[1] = '.';
        return out + 2 - point + count;
    }
    memset(out + 18, '0', 8);
    for (int i = 0; i < point; i++)
        ((volatile uint8_t *)out)[i] = out[i + 1]; /* a few bytes: not worth a call of memmove */
    out[point] = '.';
    return out + 1 + (count > point ? count : point + 1);
}

static ALWAYS_INLINE uint8_t *put_binary(uint8_t *out, uint64_t bits, int fraction_bits,
                                         int exponent_bits)
{
    uint64_t one = (uint64_t)1 << fraction_bits;
    uint64_t fraction = bits & (one - 1);
    int biased = (int)(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    int exponent = (biased > 0 ? biased : 1) - (1 << (exponent_bits - 1)) + 1 - fraction_bits;
    *out = '-';
    out += bits >> (fraction_bits + exponent_bits);
    if (biased == 0 && fraction == 0)
        return (uint8_t *)memcpy(out, "0.0", 4) + 3;
    return put_decimal(out, shortest(biased > 0 ? fraction | one : fraction, exponent,
                                     fraction == 0 && biased > 1));
}

uint8_t *tai_number_put_double(uint8_t *out, double number)
{
    return put_binary(out, load_le64(&number), 52, 11);
}

uint8_t *tai_number_put_float(uint8_t *out, float number)
{
    /*
     * Readers round to a double first. For this one float, the shortest digits would then be wrong.
     */
    if (unlikely((load_le32(&number) & INT32_MAX) == 0x15ae43fd))
        return tai_number_put_double(out, number < 0 ? -7.0385307e-26 : 7.0385307e-26);
    return put_binary(out, load_le32(&number), 23, 8);
}

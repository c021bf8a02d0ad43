/*
 * simdjson On-Demand, with its parser reused, its input padded beforehand, and its code compiled
 * for this processor. It takes fields in any order, and copies strings and items to a bump
 * allocator. It does not look for duplicate keys or U+0000, nor check values that it skips.
 */
#include "peer_ondemand.h"

#include <simdjson.h>

using namespace simdjson;

namespace
{
ondemand::parser parser;
padded_string inputs[ONDEMAND_TEXTS];
alignas(8) char memory[4096];
size_t used;
std::vector<peer_attribute> entries;
std::vector<peer_line> lines;

char *allocate(size_t size)
{
    bench_check(size <= sizeof memory - used, "the peer's memory");
    char *block = memory + used;
    used += (size + 7) / 8 * 8;
    return block;
}

const char *keep(std::string_view text)
{
    char *copy = allocate(text.size() + 1);
    memcpy(copy, text.data(), text.size());
    copy[text.size()] = '\0';
    return copy;
}

template <typename T>
const T *keep(const std::vector<T> &items)
{
    size_t size = items.size() * sizeof(T);
    return static_cast<const T *>(memcpy(allocate(size), items.data(), size));
}

int priority_of(std::string_view name)
{
    if (name == "standard")
        return 0;
    bench_check(name == "express" || name == "overnight", "a priority");
    return name == "express" ? 1 : 2;
}

peer_line read_line(ondemand::object object)
{
    peer_line result;
    result.sku = keep(object["sku"].get_string().value());
    result.title = keep(object["title"].get_string().value());
    int64_t quantity = object["quantity"].get_int64();
    bench_check(quantity == static_cast<int32_t>(quantity), "a quantity");
    result.quantity = static_cast<int32_t>(quantity);
    result.price = object["price"].get_double();
    return result;
}
} // namespace

void ondemand_load(size_t slot, const char *text, size_t size)
{
    inputs[slot] = padded_string(text, size);
}

void ondemand_read(size_t slot, peer_order *result)
{
    used = 0;
    ondemand::document document = parser.iterate(inputs[slot]);
    ondemand::object object = document.get_object();
    result->id = object["id"].get_int64();
    result->customer = keep(object["customer"].get_string().value());
    result->priority = priority_of(object["priority"].get_string());
    ondemand::value coupon = object["coupon"];
    result->has_coupon = !coupon.is_null();
    result->coupon = result->has_coupon ? keep(coupon.get_string().value()) : nullptr;

    entries.clear();
    for (ondemand::field field : object["attributes"].get_object())
        entries.push_back(
            {keep(field.unescaped_key().value()), keep(field.value().get_string().value())});
    result->attributes = keep(entries);
    result->attribute_count = entries.size();

    lines.clear();
    for (ondemand::object item : object["lines"].get_array())
        lines.push_back(read_line(item));
    result->lines = keep(lines);
    result->line_count = lines.size();
}

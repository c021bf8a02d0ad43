/*
 * Usage: ledger write|check json|msgpack. It writes a ledger with every kind of type to stdout, or
 * checks that stdin holds it.
 */
#include "compat/stored.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    ta_format format = strcmp(argv[2], "json") == 0 ? TA_JSON : TA_MSGPACK;
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format});
    ledger expected = full_ledger();
    ledger read = expected;
    int status = strcmp(argv[1], "write") == 0 ? ta_encode_file(codec, ledger, &expected, stdout)
                                               : ta_decode_file(codec, ledger, stdin, &read);
    bool is_right = status == TA_OK && ta_equal(ledger, &read, &expected);
    if (!is_right)
        fprintf(stderr, "%s\n", status ? ta_codec_error(codec)->message : "it is another ledger");
    ta_codec_close(codec);
    return !is_right;
}

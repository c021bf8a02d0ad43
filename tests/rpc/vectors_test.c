/*
 * Runs the conformance vectors against the C client. tests/vectors/README.md has their format.
 */
#include "vectors/client.h"
#include "vectors/link.h"
#include "vectors/server.h"

#include <glob.h>

static void run_step(const ta_value *step, const ta_value *terms)
{
    if (ta_find(step, "send")) {
        server_send(step);
        return;
    }
    link_flush();
    if (ta_find(step, "expect")) {
        server_expect(step);
        if (says(step, "expect", "CLOSE"))
            link_cut();
    } else if (ta_find(step, "cut")) {
        link_cut();
    } else if (ta_find(step, "accept")) {
        link_accept(terms, text_at(step, "accept"));
        if (says(step, "accept", "new"))
            server_begin_channel();
    } else {
        client_step(step);
    }
}

static void run_vector(const ta_value *vector, ta_format format, bool trickles)
{
    const char *encoding = format == TA_JSON ? "json" : "msgpack";
    const ta_value *terms = ta_find(vector, "terms");
    const ta_value *steps = ta_find(vector, "steps");
    if (ta_find(vector, "encoding") && !says(vector, "encoding", encoding))
        return;
    int size = snprintf(whereabouts, sizeof whereabouts, "%.400s (%s%s)", text_at(vector, "name"),
                        encoding, trickles ? ", bytewise" : "");
    client_open(link_open(format, trickles), format);
    link_accept(terms, "first");
    link_flush();
    client_await_channel();
    for (size_t i = 0; i < steps->count; i++) {
        const ta_value *step = &steps->as.items[i];
        uint32_t per = number_at(step, "per");
        snprintf(whereabouts + size, sizeof whereabouts - (size_t)size, ", step %zu", i + 1);
        for (uint32_t times = per ? (link_state.window + per - 1) / per : 1; times > 0; times--)
            run_step(step, terms);
    }
    server_send((ta_value[]){ta_dict(&(ta_pair){ta_string("send"), ta_string("CLOSE")}, 1)});
    link_flush();
    link_close();
    client_close();
    server_begin_channel();
    forget_vector();
}

TEST(the_client_conforms)
{
    glob_t files;
    assert_ok(glob("vectors/*.json", 0, NULL, &files));
    ta_codec *json = open_codec(TA_JSON);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "rb");
        ta_list(ta_value) vectors;
        assert_non_null(file);
        assert_coded(json, ta_decode_file(json, ta_list(ta_value), file, &vectors));
        assert_true(vectors.count > 0);
        fclose(file);
        for (size_t k = 0; k < vectors.count; k++) {
            for_each_format(format)
            {
                run_vector(&vectors.items[k], format, false);
                run_vector(&vectors.items[k], format, true);
            }
        }
    }
    ta_codec_close(json);
    globfree(&files);
}
